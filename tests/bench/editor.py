"""Just enough of an editor to drive `cascade lsp`."""

import contextlib
import itertools
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from agents.cascade import USUAL_PROVIDER, Provider, cascade_command
from model import Model
from process import Command, start
from sampling import MeasurementError, require
from scratch import Scratch
from wire import Json


@dataclass(frozen=True)
class Received:
    message: Json
    arrived: float
    """When its last byte had been read, before any parsing."""


def insertion(line: int, character: int, text: str) -> Json:
    position = {"line": line, "character": character}
    return {"range": {"start": position, "end": position}, "text": text}


class Editor:
    def __init__(
        self, pid: int, to_server: IO[bytes], from_server: IO[bytes], scratch: Scratch
    ) -> None:
        self.server_pid = pid
        self._to_server = to_server
        self._from_server = from_server
        self._scratch = scratch
        self._ids = itertools.count(1)
        self._versions = itertools.count(1)
        self._unclaimed: list[Received] = []
        self.last_sent = 0.0
        """When the last message was about to be written, after it had been encoded."""
        self.last_session: str | None = None
        """That of the last run that was started."""

    def notify(self, method: str, params: Json | None) -> None:
        self._send({"method": method, "params": params})

    def request(self, method: str, params: Json | None) -> Received:
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": params})
        response = self._wait(lambda sent: "method" not in sent and sent["id"] == number)
        error = response.message.get("error")
        require(error is None, f"{method} failed: {error}")
        return response

    def open(self, path: str) -> None:
        text = (self._scratch.repository / path).read_text()
        document = {**self._next_version(path), "languageId": "python", "text": text}
        self.notify("textDocument/didOpen", {"textDocument": document})

    def change(self, path: str, changes: list[Json]) -> None:
        params = {"textDocument": self._next_version(path), "contentChanges": changes}
        self.notify("textDocument/didChange", params)

    def start_run(self, prompt: str, session: str | None = None, mode: str = "auto") -> str:
        params = {"prompt": prompt, "sessionId": session, "mode": mode}
        started = self.request("cascade/run", params).message["result"]
        self.last_session = started["sessionId"]
        return str(started["runId"])

    def wait_for_end(self, status: str) -> Received:
        finished = self._wait(
            lambda sent: (
                sent.get("method") == "cascade/event" and sent["params"]["type"] == "finished"
            )
        )
        event = finished.message["params"]
        require(event["status"] == status, f"the run should have ended {status}: {event}")
        return finished

    def run(self, prompt: str, session: str | None = None, mode: str = "auto") -> Json:
        """Returns the `finished` event."""
        self.start_run(prompt, session, mode)
        return dict(self.wait_for_end("done").message["params"])

    def streamed(self, run: str, kind: str) -> str:
        """The `text` of a run that has ended, or the `output` of its commands."""
        sent = (received.message for received in self._unclaimed)
        events = (each["params"] for each in sent if each.get("method") == "cascade/event")
        return "".join(e["text"] for e in events if (e["runId"], e["type"]) == (run, kind))

    def forget_events(self) -> None:
        """Each wait looks through all that is unclaimed, which would slow a long series down."""
        self._unclaimed.clear()

    def propose(self, prompt: str, mode: str = "auto") -> str:
        proposal = self.run(prompt, mode=mode).get("proposalId")
        require(proposal, "the scripted edit made no proposal.")
        return str(proposal)

    def proposal(self, proposal: str) -> Received:
        return self.request("cascade/proposal/get", {"proposalId": proposal})

    def expect_hunks(self, proposal: str, lines: list[int]) -> Received:
        """Fetches a proposal, which must have pending hunks at just these lines."""
        response = self.proposal(proposal)
        hunks = response.message["result"]["hunks"]
        found = [hunk["range"]["start"]["line"] for hunk in hunks if hunk["state"] == "pending"]
        require(sorted(found) == lines, f"hunks should be at lines {lines}, but are at {found}.")
        return response

    def quit(self) -> None:
        """Waits for the server to exit, so that the next one finds its store as a user's would."""
        self.request("shutdown", None)
        self.notify("exit", None)
        self._from_server.read()

    def _next_version(self, path: str) -> Json:
        return {"uri": (self._scratch.repository / path).as_uri(), "version": next(self._versions)}

    def _send(self, message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode()
        frame = b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        self.last_sent = time.monotonic()
        self._to_server.write(frame)
        self._to_server.flush()

    def _wait(self, wanted: Callable[[Json], bool]) -> Received:
        for received in self._unclaimed:
            if wanted(received.message):
                self._unclaimed.remove(received)
                return received
        while not wanted((received := self._receive()).message):
            self._unclaimed.append(received)
        return received

    def _receive(self) -> Received:
        length = None
        while header := self._from_server.readline().strip():
            name, _, value = header.partition(b":")
            if name.lower() == b"content-length":
                length = int(value)
        if length is None:
            output = self._scratch.last_output()
            raise MeasurementError(f"the server exited or hung. Its output ended:\n{output}")
        body = self._from_server.read(length)
        arrived = time.monotonic()
        return Received(json.loads(body), arrived)


@contextlib.contextmanager
def talk_to(command: Command, scratch: Scratch) -> Iterator[Editor]:
    with start(command, scratch, piped=True) as process:
        server = process.child
        assert server.stdin and server.stdout
        yield Editor(server.pid, server.stdin, server.stdout, scratch)


@contextlib.contextmanager
def connect(
    scratch: Scratch,
    model: Model,
    settings: Json | None = None,
    *,
    provider: Provider = USUAL_PROVIDER,
    core: int | None = None,
) -> Iterator[Editor]:
    """Starts a server of its own on the scratch repository. With `core`, it runs on that alone."""
    command = cascade_command(scratch.home, model.url, provider, "lsp")
    with talk_to(command if core is None else command.pinned_to(core), scratch) as editor:
        params = {"rootUri": scratch.repository.as_uri(), "capabilities": {}}
        editor.request("initialize", {**params, "initializationOptions": settings or {}})
        editor.notify("initialized", {})
        yield editor
        editor.quit()

"""A model server on loopback that answers from a script and times every call."""

import contextlib
import itertools
import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from formats import FORMATS, ollama
from wire import Format, Reply, Request, ToolCall

Script = Callable[[Request], Reply]

ANSWER = Reply("All done.")


def one_by_one(*calls: ToolCall) -> Script:
    """Makes one call in each reply, then answers."""

    def script(request: Request) -> Reply:
        done = len(request.tool_results)
        if request.offers_tools and done < len(calls):
            return Reply(calls=(calls[done],))
        return ANSWER

    return script


def in_rotation(*replies: Reply) -> Script:
    """Gives the replies in order, over and over, without reading the requests."""
    coming = itertools.cycle(replies)
    return lambda _: next(coming)


def chunked_response(content_type: str, pieces: Iterable[str]) -> bytes:
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nTransfer-Encoding: chunked\r\n\r\n"
    chunks = map(str.encode, itertools.chain(pieces, [""]))
    return head.encode() + b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)


@dataclass(frozen=True)
class Prepared(Reply):
    """A reply with its bytes. A long one takes more time to encode than an agent takes to read."""

    response: bytes = b""


def prepare(wire: Format, reply: Reply, input_tokens: int = 1000) -> Prepared:
    if isinstance(reply, Prepared):
        return reply
    response = chunked_response(wire.content_type, wire.events(reply, input_tokens))
    return Prepared(**vars(reply), response=response)


@dataclass(frozen=True)
class Exchange:
    request: Request
    arrived: float
    """When the request's headers had been read, by `time.monotonic`."""
    answered: float
    """Just before the reply was sent, in a single write."""


class Model(ThreadingHTTPServer):
    # Room for every worker of the largest team to connect at once.
    request_queue_size = 128

    def __init__(self, script: Script, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.latency = latency
        self.exchanges: list[Exchange] = []
        self.connections = 0
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class Handler(BaseHTTPRequestHandler):
    server: Model
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections += 1
        # An agent hangs up when it is cancelled, and when it exits.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        arrived = time.monotonic()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith(ollama.SHOW_PATH_END):
            self.wfile.write(chunked_response("application/json", [json.dumps(ollama.SHOWN)]))
            return
        wire = next((each for each in FORMATS if self.path.endswith(each.path_end)), None)
        if not wire:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        request = Request(wire, self.path, body)
        response = prepare(wire, self.server.script(request), request.size // 4).response
        if (remaining := arrived + self.server.latency - time.monotonic()) > 0:
            time.sleep(remaining)
        self.server.exchanges.append(Exchange(request, arrived, time.monotonic()))
        self.wfile.write(response)


@contextlib.contextmanager
def serve(script: Script, latency: float = 0) -> Iterator[Model]:
    """Each reply is held until `latency` seconds after its request, then sent whole."""
    with Model(script, latency) as model:
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()

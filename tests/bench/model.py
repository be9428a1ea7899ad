"""A model server on loopback that answers from a script and times every call."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wire import Reply, Request, ToolCall, chat_events, responses_events

Script = Callable[[Request], Reply]

ANSWER = Reply("All done.")
ROUTES = {"/v1/chat/completions": chat_events, "/v1/responses": responses_events}
STREAM_HEAD = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n"


def one_by_one(*calls: ToolCall) -> Script:
    """Makes one call in each reply, then answers."""

    def script(request: Request) -> Reply:
        done = len(request.tool_results)
        if request.offers_tools and done < len(calls):
            return Reply(calls=(calls[done],))
        return ANSWER

    return script


@dataclass(frozen=True)
class Exchange:
    request: Request
    arrived: float
    """When the request's headers had been read, by `time.monotonic`."""
    answered: float
    """Just before the reply was sent, in a single write."""


class Model(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, script: Script, latency: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.latency = latency
        self.exchanges: list[Exchange] = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class Handler(BaseHTTPRequestHandler):
    server: Model
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # An agent hangs up when it is cancelled, and when it exits.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        arrived = time.monotonic()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path not in ROUTES:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        request = Request(json.loads(body), len(body))
        events = ROUTES[self.path](request, self.server.script(request))
        chunks = "".join(f"{len(event):x}\r\n{event}\r\n" for event in [*events, ""])
        response = f"{STREAM_HEAD}\r\n{chunks}".encode()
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

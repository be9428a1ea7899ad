"""A chat completions server that plays a team. It prints its URL, then each call's model.

Given a number N, it kills itself halfway through its reply to the Nth call from a worker.
"""

import itertools
import json
import os
import signal
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cascade import Json

FILES = [f"module_{number:02}.py" for number in range(12)]
BUG, FIX = "return a - b", "return a + b"
WORKERS_IN_SECTION = 4
# Replies take time, so that the workers' calls overlap.
CHUNK_S = 0.05

ToolCall = tuple[str, Json]


def assignment(path: str) -> str:
    return f"Fix add in {path}"


def section(files: list[str]) -> ToolCall:
    workers = [{"title": path, "task": assignment(path), "files": [path]} for path in files]
    task = f"Repair {', '.join(files)}"
    return "delegate", {"title": task, "task": task, "files": files, "workers": workers}


def script(request: Json) -> list[ToolCall]:
    """Goes by the request alone, so that either server can take any turn."""
    is_first = all(message["role"] != "tool" for message in request["messages"])
    if request["model"] == "large":
        starts = range(0, len(FILES), WORKERS_IN_SECTION) if is_first else ()
        return [section(FILES[start : start + WORKERS_IN_SECTION]) for start in starts]
    if not is_first:
        return [("finish", {"summary": "Fixed."})]
    path = next(path for path in FILES if assignment(path) in json.dumps(request["messages"]))
    return [("file_edit", {"path": path, "old_string": BUG, "new_string": FIX})]


def chunks(calls: list[ToolCall]) -> list[Json]:
    """Each call's arguments come in two pieces."""
    deltas: list[Json] = [{"role": "assistant", "content": "On it." if calls else "All done."}]
    for index, (name, arguments) in enumerate(calls):
        text = json.dumps(arguments)
        head = {"id": f"call_{uuid.uuid4().hex}", "type": "function"}
        pieces: list[Json] = [
            {**head, "function": {"name": name, "arguments": text[: len(text) // 2]}},
            {"function": {"arguments": text[len(text) // 2 :]}},
        ]
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
    stop = "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    return [
        *({"choices": [{"index": 0, "delta": delta}]} for delta in deltas),
        {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]},
        {"choices": [], "usage": usage},
    ]


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, fatal_call: int | None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.fatal_call = fatal_call
        self.worker_calls = itertools.count(1)


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def send_chunk(self, text: str) -> None:
        self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode())

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model = request["model"]
        os.write(sys.stdout.fileno(), f"{model}\n".encode())
        is_fatal = model == "small" and next(self.server.worker_calls) == self.server.fatal_call
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        head = {"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "model": model}
        for number, chunk in enumerate(chunks(script(request)), 1):
            self.send_chunk(f"data: {json.dumps(head | chunk)}\n\n")
            time.sleep(CHUNK_S)
            if is_fatal and number == 2:
                os.kill(os.getpid(), signal.SIGKILL)
        self.send_chunk("data: [DONE]\n\n")
        self.send_chunk("")


if __name__ == "__main__":
    server = Server(int(sys.argv[1]) if sys.argv[1:] else None)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()

"""Cancelling a run whose model has taken the request and says nothing."""

import threading
from collections.abc import Iterator

from editor import connect
from model import ANSWER, serve
from project import small_project
from report import Row, Under
from sampling import DEADLINE_S, median_of, require
from scratch import Scratch
from wire import Reply, Request


def time_cancel(scratch: Scratch) -> float:
    called, released = threading.Event(), threading.Event()

    def hang(_: Request) -> Reply:
        called.set()
        released.wait(DEADLINE_S)
        return ANSWER

    with serve(hang) as model, connect(scratch, model) as editor:
        run = editor.start_run("Explain this project.")
        require(called.wait(DEADLINE_S), "the run never called the model.")
        editor.request("cascade/cancel", {"runId": run})
        elapsed = editor.wait_for_end("cancelled").arrived - editor.last_sent
        released.set()
        return elapsed


def measure(runs: int) -> Iterator[Row]:
    with small_project() as scratch:
        elapsed = median_of(runs, lambda: time_cancel(scratch))
    yield Row("Cancel while the model hangs", "ms", elapsed, Under(50))

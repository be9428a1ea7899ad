"""The memory that a hundred workers take, with all their calls open at once."""

import contextlib
import threading
from collections.abc import Iterator

from agents.cascade import Cascade, Provider
from editor import connect
from groups.team import team_script
from model import serve
from process import peak_memory
from project import BUG, modules, small_project, source
from report import Row, Under
from sampling import median_of, require
from terminal import MODEL_LATENCY_S
from wire import Reply, Request

WORKERS = 100
SECTION_SIZE = 10
FILES = modules(WORKERS)
BUG_LINE = source(FILES[0]).splitlines().index(BUG)
GATHERING_S = 30
# An open call reserves its whole output limit, so the default cap has room for only about half.
SETTINGS = {"budget": {"maxCostPerRunUsd": 20}}


def weigh_team() -> float:
    script = team_script(Cascade(), FILES, SECTION_SIZE)
    everyone = threading.Barrier(WORKERS, timeout=GATHERING_S)

    def once_all_have_called(request: Request) -> Reply:
        if request.model == "t3" and not request.tool_results:
            with contextlib.suppress(threading.BrokenBarrierError):
                everyone.wait()
        return script(request)

    with (
        small_project(FILES) as scratch,
        serve(once_all_have_called, MODEL_LATENCY_S) as model,
        connect(scratch, model, SETTINGS, provider=Provider(concurrency=WORKERS)) as editor,
    ):
        proposal = editor.propose("Fix the add function in every module.", mode="team")
        require(not everyone.broken, f"{WORKERS} workers never had a call open at the same time.")
        editor.expect_hunks(proposal, [BUG_LINE] * WORKERS)
        return peak_memory(editor.server_pid)


def measure(runs: int) -> Iterator[Row]:
    peak = median_of(runs, weigh_team)
    yield Row(f"{WORKERS} workers at once: peak memory", "MiB", peak, Under(100))

"""What it costs to run a command confined, on a copy of the project."""

import itertools
import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cargo_project
from agents.cascade import ANY_COMMAND, FINISH, Cascade, shell
from agents.peers import Codex
from editor import Editor, connect
from large_project import large_project
from model import Exchange, Model, one_by_one, serve
from process import Command, cpu_time_once_idle, run
from report import Row, TimesLower, Under, WithinTimes
from sampling import MeasurementError, medians, require, take_turns
from scratch import Scratch, scratch_with, write
from terminal import Task, compare
from wire import Reply, ToolCall

# The clock is a variable of bash, so no further program starts before it is read.
CLOCK = 'echo "started at $EPOCHREALTIME"; readlink /proc/self/ns/net'
PROMPT = "Tell the time."


def read_clock(output: str) -> float:
    """When the command started, by `time.monotonic`."""
    if not (printed := re.search(r"started at (\d+\.\d+)", output)):
        raise MeasurementError(f"the command did not run. It gave: {output[:500]}")
    return float(printed[1]) - time.time() + time.monotonic()


def confined_start(exchanges: list[Exchange]) -> float:
    asked, told = exchanges[-2:]
    output = told.request.tool_results[0]
    started = read_clock(output)
    confined = "net:[" in output and str(Path("/proc/self/ns/net").readlink()) not in output
    require(confined, f"the command had no network namespace of its own. It gave: {output[:500]}")
    return started - asked.answered


def beside_codex(runs: int) -> Row:
    agents = {"cascade": Cascade(allow=ANY_COMMAND), "codex": Codex(sandbox="workspace-write")}
    calls = {agents["cascade"]: shell(CLOCK), agents["codex"]: Codex.shell(CLOCK)}
    traces = compare(Task(PROMPT, lambda agent: one_by_one(calls[agent])), agents, runs)
    figures = medians(traces, lambda trace: confined_start(trace.turns))
    return Row("Confined command starts", "ms", figures.pop("cascade"), TimesLower(2), figures)


def start_in_server(editor: Editor, model: Model) -> float:
    editor.run(PROMPT)
    # What the server does after a run must not slow the bare command down.
    cpu_time_once_idle(editor.server_pid)
    return confined_start(model.exchanges)


def bare_start(scratch: Scratch) -> float:
    before = time.monotonic()
    run(Command(["bash", "-c", CLOCK]), scratch)
    return read_clock(scratch.log.read_text()) - before


def in_large_project(runs: int) -> Row:
    with (
        large_project() as scratch,
        serve(one_by_one(shell(CLOCK))) as model,
        connect(scratch, model, {"permissions": {"allow": [ANY_COMMAND]}}) as editor,
        scratch_with([]) as empty,
    ):
        trials = {
            "cascade": partial(start_in_server, editor, model),
            "bare": partial(bare_start, empty),
        }
        figures = medians(take_turns(runs, trials), float)
    delay = figures["cascade"] - figures["bare"]
    return Row("Confined command in 100,000 files, later than a bare one", "ms", delay, Under(50))


def check_in_shadow(editor: Editor, model: Model, revision: int) -> float:
    old, new = map(cargo_project.revision_line, (0, revision))
    edit = {"path": cargo_project.EDITED, "old_string": old, "new_string": new}
    model.script = lambda _: Reply(calls=(ToolCall("file_edit", edit), FINISH))
    started = editor.start_run(f"Raise the revision in {cargo_project.EDITED}.")
    finished = editor.wait_for_end("done")
    checks = finished.message["params"]["checks"]
    results = [(check["status"], check["sandbox"]) for check in checks]
    require(results == [("passed", "bubblewrap")], f"the check did not pass confined: {checks}")
    cargo_project.require_tested("cascade", revision, editor.streamed(started, "output"))
    return finished.arrived - model.exchanges[-1].answered


def check_in_place(scratch: Scratch, revision: int) -> float:
    write(scratch.repository / cargo_project.EDITED, cargo_project.base_source(revision))
    return cargo_project.test_in_place(scratch, revision)


def cargo_test(runs: int) -> Row:
    # Each edit is new, so that neither side finds it already built.
    revisions = itertools.count(1)
    with (
        cargo_project.built_cargo_project() as shadowed,
        cargo_project.built_cargo_project() as real,
        serve(one_by_one()) as model,
        connect(shadowed, model, {"checks": [cargo_project.TEST]}) as editor,
    ):
        trials = {
            "cascade": lambda: check_in_shadow(editor, model, next(revisions)),
            "real tree": lambda: check_in_place(real, next(revisions)),
        }
        figures = medians(take_turns(runs, trials), float)
    title = "`cargo test` after a one-line edit"
    return Row(title, "ms", figures.pop("cascade"), WithinTimes(1.2), figures)


def measure(runs: int) -> Iterator[Row]:
    for row in (beside_codex, in_large_project, cargo_test):
        yield row(runs)

"""The server's CPU time while someone types in a 10 MB buffer."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import large_file
from editor import Editor, connect, insertion, talk_to
from model import one_by_one, serve
from process import Command, cpu_time_once_idle
from report import Row, Under
from sampling import medians, require, take_turns
from scratch import Scratch, scratch_with

LINE_COUNT = 200_000
TYPED_LINE = 100_000
HUNK_LINES = range(10_000, LINE_COUNT, 20_000)
COMMENT = "# Typed one key at a time, at a fast human pace."


@dataclass(frozen=True)
class Pace:
    lines: int
    key_interval_s: float


HUMAN = Pace(lines=1, key_interval_s=0.1)
# These keystrokes share wake-ups and warm caches, as those of a macro do.
BURST = Pace(lines=20, key_interval_s=0)


def cpu_time_per_keystroke(editor: Editor, pace: Pace) -> float:
    keys = list(enumerate(f"{COMMENT}\n")) * pace.lines
    before = cpu_time_once_idle(editor.server_pid)
    for column, key in keys:
        editor.change(large_file.PATH, [insertion(TYPED_LINE, column, key)])
        if pace.key_interval_s:
            time.sleep(pace.key_interval_s)
    return (cpu_time_once_idle(editor.server_pid) - before) / len(keys)


def with_no_proposal(scratch: Scratch, pace: Pace) -> float:
    read_back = one_by_one(large_file.read_line(TYPED_LINE))
    with serve(read_back) as model, connect(scratch, model) as editor:
        editor.open(large_file.PATH)
        cost = cpu_time_per_keystroke(editor, pace)
        editor.run("Read what was typed.")
        last = model.exchanges[-1].request
        require(last.mentions(COMMENT), f"the typing was not read back: {last.tool_results}")
        return cost


def with_a_proposal(scratch: Scratch) -> float:
    with serve(large_file.change_marked_lines()) as model, connect(scratch, model) as editor:
        editor.open(large_file.PATH)
        proposal = editor.propose(large_file.PROMPT)
        editor.expect_hunks(proposal, list(HUNK_LINES))
        cost = cpu_time_per_keystroke(editor, HUMAN)
        editor.expect_hunks(proposal, [line + (line > TYPED_LINE) for line in HUNK_LINES])
        return cost


def floor(scratch: Scratch) -> float:
    """What it costs just to wake up for each message, and to pass it on unread."""
    with talk_to(Command(["cat"]), scratch) as editor:
        return cpu_time_per_keystroke(editor, HUMAN)


def measure(runs: int) -> Iterator[Row]:
    with scratch_with([(large_file.PATH, large_file.source(LINE_COUNT, HUNK_LINES))]) as scratch:
        trials = {
            "paced": lambda: with_no_proposal(scratch, HUMAN),
            "burst": lambda: with_no_proposal(scratch, BURST),
            "pending": lambda: with_a_proposal(scratch),
            "cat": lambda: floor(scratch),
        }
        costs = medians(take_turns(runs, trials), float)
    cat = {"cat (the floor)": costs["cat"]}
    yield Row("Keystroke in 10 MB, no proposal", "µs", costs["paced"], Under(50), cat)
    yield Row("Keystroke in 10 MB, no proposal, in a burst", "µs", costs["burst"], Under(50))
    yield Row("Keystroke in 10 MB, proposal pending", "µs", costs["pending"], Under(1000), cat)

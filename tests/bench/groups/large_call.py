"""Whether a tool call ten times as long takes only ten times as long."""

from collections.abc import Iterator
from functools import partial

import large_file
from agents.cascade import FINISH, Provider
from editor import connect
from formats import FORMATS
from model import ANSWER, Prepared, in_rotation, prepare, serve
from process import cpu_time_once_idle
from report import Row, WithinTimes
from sampling import medians, require, take_turns
from scratch import scratch_with
from wire import Format, Reply, ToolCall

LINE_COUNTS = {"5 MB": 100_000, "0.5 MB": 10_000}
FRAGMENTS = {"in fragments": 16, "whole": None}
# Linear time would be ten times as long, and quadratic time a hundred.
LINEAR = WithinTimes(15)


def cpu_time_of_write(wire: Format, reply: Prepared, content: str) -> float:
    # The store is new each time, since it keeps a text only once.
    with (
        scratch_with([]) as scratch,
        serve(in_rotation(ANSWER, reply)) as model,
        connect(scratch, model, provider=Provider(wire)) as editor,
    ):
        # What only a first run costs would make the small call look slower than it is.
        editor.run("Say hello.")
        before = cpu_time_once_idle(editor.server_pid)
        proposal = editor.propose("Write a table of values.")
        spent = cpu_time_once_idle(editor.server_pid) - before
        written = [hunk["newText"] for hunk in editor.proposal(proposal).message["result"]["hunks"]]
    require(written == [content], f"the file that came over {wire.name} was not proposed whole.")
    return spent


def writing(wire: Format, line_count: int, fragment: int | None) -> partial[float]:
    content = large_file.source(line_count, ())
    write = ToolCall("file_write", {"path": "values.txt", "content": content})
    reply = prepare(wire, Reply(calls=(write, FINISH), fragment=fragment))
    return partial(cpu_time_of_write, wire, reply, content)


def measure(runs: int) -> Iterator[Row]:
    for wire in FORMATS:
        for manner, fragment in FRAGMENTS.items():
            if fragment and not wire.splits_calls:
                continue
            trials = {size: writing(wire, lines, fragment) for size, lines in LINE_COUNTS.items()}
            figures = medians(take_turns(runs, trials), float)
            title = f"5 MB tool call, {manner}: {wire.name}"
            yield Row(title, "ms", figures.pop("5 MB"), LINEAR, figures)

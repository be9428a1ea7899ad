"""The server's CPU time while someone types in a 10 MB buffer."""

import time
from collections.abc import Iterator

import large_file
from editor import Editor, connect, insertion
from model import one_by_one, serve
from process import cpu_time_once_idle
from report import Row, Under
from sampling import median_of, require
from scratch import Scratch, scratch_with

LINE_COUNT = 200_000
TYPED_LINE = 100_000
HUNK_LINES = range(10_000, LINE_COUNT, 20_000)
COMMENT = "# Typed one key at a time, at a fast human pace."
# In a burst, keystrokes would share wake-ups and warm caches, which real ones do not.
KEY_INTERVAL_S = 0.1


def cpu_time_per_keystroke(editor: Editor) -> float:
    keys = f"{COMMENT}\n"
    before = cpu_time_once_idle(editor.server_pid)
    for column, key in enumerate(keys):
        editor.change(large_file.PATH, [insertion(TYPED_LINE, column, key)])
        time.sleep(KEY_INTERVAL_S)
    return (cpu_time_once_idle(editor.server_pid) - before) / len(keys)


def with_no_proposal(scratch: Scratch) -> float:
    read_back = one_by_one(large_file.read_line(TYPED_LINE))
    with serve(read_back) as model, connect(scratch, model) as editor:
        editor.open(large_file.PATH)
        cost = cpu_time_per_keystroke(editor)
        editor.run("Read what was typed.")
        last = model.exchanges[-1].request
        require(last.mentions(COMMENT), f"the typing was not read back: {last.tool_results}")
        return cost


def with_a_proposal(scratch: Scratch) -> float:
    with serve(large_file.change_marked_lines()) as model, connect(scratch, model) as editor:
        editor.open(large_file.PATH)
        proposal = editor.propose(large_file.PROMPT)
        editor.expect_hunks(proposal, list(HUNK_LINES))
        cost = cpu_time_per_keystroke(editor)
        editor.expect_hunks(proposal, [line + (line > TYPED_LINE) for line in HUNK_LINES])
        return cost


def measure(runs: int) -> Iterator[Row]:
    with scratch_with([(large_file.PATH, large_file.source(LINE_COUNT, HUNK_LINES))]) as scratch:
        cost = median_of(runs, lambda: with_no_proposal(scratch))
        yield Row("Keystroke in 10 MB, no proposal", "µs", cost, Under(50))
        cost = median_of(runs, lambda: with_a_proposal(scratch))
        yield Row("Keystroke in 10 MB, proposal pending", "µs", cost, Under(1000))

"""Rebasing 500 hunks in 50,000 lines over one change that moves every one of them."""

from collections.abc import Iterator

import large_file
from editor import connect, insertion
from model import serve
from process import cpu_time_once_idle
from report import Row, Under
from sampling import median_of
from scratch import Scratch, scratch_with

LINE_COUNT = 50_000
HUNK_LINES = range(50, LINE_COUNT, 100)


def time_rebase(scratch: Scratch) -> float:
    # From the bottom up, since each change is made on the result of the one before.
    changes = [insertion(line - 25, 0, f"# note {line}\n") for line in reversed(HUNK_LINES)]
    moved = [line + inserted for inserted, line in enumerate(HUNK_LINES, start=1)]
    with serve(large_file.change_marked_lines()) as model, connect(scratch, model) as editor:
        editor.open(large_file.PATH)
        proposal = editor.propose(large_file.PROMPT)
        editor.expect_hunks(proposal, list(HUNK_LINES))
        cpu_time_once_idle(editor.server_pid)
        editor.change(large_file.PATH, changes)
        changed = editor.last_sent
        return editor.expect_hunks(proposal, moved).arrived - changed


def measure(runs: int) -> Iterator[Row]:
    with scratch_with([(large_file.PATH, large_file.source(LINE_COUNT, HUNK_LINES))]) as scratch:
        elapsed = median_of(runs, lambda: time_rebase(scratch))
    yield Row("Rebase 500 hunks in 50,000 lines", "ms", elapsed, Under(20))

"""Whether a server that stays open grows."""

from collections.abc import Iterator

from agents.cascade import FINISH, Cascade
from editor import connect
from model import in_rotation, serve
from process import cpu_time_once_idle, resident_memory
from project import FIX, MODULES, small_project
from report import Row, WithinTimes
from wire import Reply

EARLY, LATE = 100, 1_000


def measure(_runs: int) -> Iterator[Row]:
    """One series is a thousand runs already, so it is not repeated."""
    resident = {}
    with (
        small_project() as scratch,
        serve(in_rotation()) as model,
        connect(scratch, model) as editor,
    ):
        for run in range(1, LATE + 1):
            path = MODULES[run % len(MODULES)]
            # Each edit is new, so that no two proposals can share a text.
            edit = Cascade().edit(path, f"{FIX}  # Run {run}.")
            model.script = in_rotation(Reply(calls=(edit, FINISH)))
            editor.propose(f"Fix the add function in {path}.")
            editor.forget_events()
            if run in (EARLY, LATE):
                cpu_time_once_idle(editor.server_pid)
                resident[run] = resident_memory(editor.server_pid)
    early = {f"after {EARLY}": resident[EARLY]}
    yield Row(f"Memory after {LATE:,} runs", "MiB", resident[LATE], WithinTimes(1.1), early)

"""What an agent itself costs, when the model answers at once."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from agents.cascade import Cascade
from agents.peers import PEERS
from model import one_by_one
from project import MODULES
from report import Row, TimesLower, Under
from sampling import medians
from terminal import Task, Trace, compare

READ_EVERYTHING = Task(
    "Read every module and explain it.",
    lambda agent: one_by_one(*map(agent.read, MODULES)),
    reads=MODULES,
)


def gap_between_turns(trace: Trace) -> float:
    return median(after.arrived - before.answered for before, after in pairwise(trace.turns))


def measure(runs: int) -> Iterator[Row]:
    traces = compare(READ_EVERYTHING, {"cascade": Cascade(), **PEERS}, runs)
    for title, unit, figure, goal in (
        ("Process start to first request", "ms", lambda trace: trace.startup, TimesLower(5)),
        ("Peak memory", "MiB", lambda trace: trace.peak_memory, TimesLower(3)),
        ("Reply to next request", "ms", gap_between_turns, TimesLower(3)),
        ("System prompt and tool schemas", "KB", lambda trace: trace.largest_preamble, Under(6)),
    ):
        figures = medians(traces, figure)
        yield Row(title, unit, figures.pop("cascade"), goal, peers=figures)

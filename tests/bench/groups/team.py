"""A team of three sections with two workers each, which fixes six files."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from agents.agent import Agent
from agents.cascade import Cascade
from model import ANSWER, Script
from project import MODULES
from report import AtMost, Row, Under, WithinTimes
from terminal import MODEL_LATENCY_S, Task, Trace, compare
from wire import Reply, Request, ToolCall

FILES = MODULES[:6]


@dataclass(frozen=True)
class Variant:
    agent: Cascade
    calls: AtMost
    in_series: AtMost


VARIANTS = {
    "Team of six": Variant(Cascade(mode="team"), AtMost(14), AtMost(4)),
    "Team of six with `finish`": Variant(Cascade(mode="team", finishes=True), AtMost(8), AtMost(3)),
}


def assignment(path: str) -> str:
    return f"Fix add() in {path}"


def section(files: list[str]) -> ToolCall:
    workers = [{"title": path, "task": assignment(path), "files": [path]} for path in files]
    task = f"Repair {' and '.join(files)}"
    return ToolCall("delegate", {"title": task, "task": task, "files": files, "workers": workers})


def team_script(agent: Agent, files: list[str], section_size: int) -> Script:
    """T1 names a worker for each file, so no manager has to call its model."""
    starts = range(0, len(files), section_size)
    plan = Reply(calls=tuple(section(files[start : start + section_size]) for start in starts))

    def script(request: Request) -> Reply:
        tier = request.model
        if tier == "t3":
            path = next(path for path in files if request.mentions(assignment(path)))
            return agent.fixing(path)(request)
        if tier == "t1" and not request.tool_results:
            return plan
        return ANSWER

    return script


FIX_SIX_FILES = Task(
    "Fix the add function in the first six modules so that it returns the sum.",
    lambda agent: team_script(agent, FILES, section_size=2),
    MODEL_LATENCY_S,
    fixes=FILES,
)


def calls_in_series(trace: Trace) -> int:
    """The longest chain of calls in which each began after the last was answered."""
    free_from, count = 0.0, 0
    for exchange in sorted(trace.exchanges, key=lambda exchange: exchange.answered):
        if exchange.arrived >= free_from:
            free_from, count = exchange.answered, count + 1
    return count


def measure(runs: int) -> Iterator[Row]:
    played = compare(FIX_SIX_FILES, {name: each.agent for name, each in VARIANTS.items()}, runs)
    for name, variant in VARIANTS.items():
        traces = played[name]
        elapsed = median(trace.elapsed for trace in traces)
        calls = median(len(trace.exchanges) for trace in traces)
        in_series = median(map(calls_in_series, traces))
        floor = {"the model alone": in_series * MODEL_LATENCY_S}
        yield Row(f"{name}: time", "ms", elapsed, WithinTimes(1.1), floor)
        yield Row(f"{name}: model calls", "", calls, variant.calls)
        yield Row(f"{name}: calls in series", "", in_series, variant.in_series)
        yield Row(f"{name}: sent", "KB", median(trace.bytes_sent for trace in traces))
    preamble = max(trace.largest_preamble for traces in played.values() for trace in traces)
    yield Row("Team of six: largest prompt and schemas", "KB", preamble, Under(6))

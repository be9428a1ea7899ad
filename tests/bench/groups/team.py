"""A team of three sections with two workers each, which fixes six files."""

from collections.abc import Iterator
from statistics import median

from agents.agent import Agent
from agents.cascade import Cascade
from model import ANSWER, Script
from project import MODULES
from report import Row, Under
from terminal import MODEL_LATENCY_S, Task, Trace, compare
from wire import Reply, Request, ToolCall

FILES = MODULES[:6]


def assignment(path: str) -> str:
    return f"Fix add() in {path}"


def section(files: list[str]) -> ToolCall:
    workers = [{"title": path, "task": assignment(path), "files": [path]} for path in files]
    task = f"Repair {' and '.join(files)}"
    return ToolCall("delegate", {"title": task, "task": task, "files": files, "workers": workers})


def team_script(agent: Agent) -> Script:
    def script(request: Request) -> Reply:
        tier = request.model
        if tier == "t3":
            path = next(path for path in FILES if request.mentions(assignment(path)))
            return agent.fixing(path)(request)
        if tier == "t1" and not request.tool_results:
            return Reply(calls=tuple(section(FILES[n : n + 2]) for n in range(0, len(FILES), 2)))
        return ANSWER

    return script


FIX_SIX_FILES = Task(
    "Fix the add function in the first six modules so that it returns the sum.",
    team_script,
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
    traces = compare(FIX_SIX_FILES, {"cascade": Cascade(mode="team")}, runs)["cascade"]
    yield Row("Team of six: time", "ms", median(trace.elapsed for trace in traces))
    yield Row("Team of six: model calls", "", median(len(trace.exchanges) for trace in traces))
    yield Row("Team of six: calls in series", "", median(map(calls_in_series, traces)))
    yield Row("Team of six: sent", "KB", median(trace.bytes_sent for trace in traces))
    preamble = max(trace.largest_preamble for trace in traces)
    yield Row("Team of six: largest prompt and schemas", "KB", preamble, Under(6))

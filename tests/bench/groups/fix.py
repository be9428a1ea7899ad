"""A one-line fix in a file that the prompt names."""

from collections.abc import Callable, Iterator

from agents.cascade import Cascade
from agents.peers import PEERS
from project import MODULES
from report import Row
from sampling import medians
from terminal import MODEL_LATENCY_S, Task, Trace, compare

FIX_ONE_FILE = Task(
    f"Fix the add function in {MODULES[0]} so that it returns the sum.",
    lambda agent: agent.fixing(MODULES[0]),
    MODEL_LATENCY_S,
    fixes=MODULES[:1],
)
VARIANTS = {"One-file fix": Cascade(), "One-file fix with `finish`": Cascade(finishes=True)}
COSTS: list[tuple[str, str, Callable[[Trace], float]]] = [
    ("time", "ms", lambda trace: trace.elapsed),
    ("model calls", "", lambda trace: len(trace.exchanges)),
    ("sent", "KB", lambda trace: trace.bytes_sent),
]


def measure(runs: int) -> Iterator[Row]:
    traces = compare(FIX_ONE_FILE, {**VARIANTS, **PEERS}, runs)
    for variant in VARIANTS:
        for cost, unit, figure in COSTS:
            figures = medians(traces, figure)
            peers = {name: figures[name] for name in PEERS}
            yield Row(f"{variant}: {cost}", unit, figures[variant], peers=peers)

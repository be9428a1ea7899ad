"""The `grep` tool beside ripgrep, over 100,000 files of 1 KB."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from editor import connect
from large_project import NEEDLES, large_project
from model import one_by_one, serve
from process import Command, run
from report import Row, WithinTimes
from sampling import medians, require, take_turns
from scratch import Scratch, program
from wire import ToolCall


@dataclass(frozen=True)
class Search:
    kind: str
    pattern: str
    expected: list[str]
    """Text that the results must hold."""


SEARCHES = [
    Search("rare pattern", r"needle_\d+", [f"needle_{n} =" for n in NEEDLES]),
    Search("common pattern (stops early)", r"def add\b", ["def add(a, b)"]),
]


def require_matches(search: Search, name: str, results: str) -> None:
    for text in search.expected:
        require(text in results, f"{name} did not find '{text}'. It gave: {results[:500]}")


def time_cascade(scratch: Scratch, search: Search) -> float:
    script = one_by_one(ToolCall("grep", {"pattern": search.pattern}))
    with serve(script) as model, connect(scratch, model) as editor:
        editor.run("Search the project.")
        asked, told = model.exchanges
    require_matches(search, "cascade", told.request.tool_results[0])
    return told.arrived - asked.answered


def time_ripgrep(scratch: Scratch, search: Search) -> float:
    elapsed = run(Command([program("rg"), "--line-number", search.pattern, "."]), scratch)
    require_matches(search, "ripgrep", scratch.log.read_text())
    return elapsed


def measure(runs: int) -> Iterator[Row]:
    with large_project() as scratch:
        for search in SEARCHES:
            trials = {
                "cascade": partial(time_cascade, scratch, search),
                "ripgrep": partial(time_ripgrep, scratch, search),
            }
            figures = medians(take_turns(runs, trials), float)
            title = f"`grep` in 100,000 files, {search.kind}"
            yield Row(title, "ms", figures.pop("cascade"), WithinTimes(1.2), peers=figures)

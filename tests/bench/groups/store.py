"""Starting and searching, with 10,000 sessions in the store."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from agents.cascade import Cascade
from editor import connect
from model import in_rotation, one_by_one, serve
from project import small_project
from report import Row, Under, WithinTimes
from sampling import median_of, medians, require, take_turns
from scratch import Scratch
from terminal import Task, play
from wire import Reply

SESSIONS = 10_000
# Few enough that a server is done well before its deadline.
SESSIONS_PER_SERVER = 1_000
LISTED = 50
EXPLANATION = Reply(
    "The function subtracts its second argument, where its callers expect the sum. No test covers "
    "it, which is why the totals have been wrong since the helpers were moved. Changing the "
    "operator is enough, and a test with two different arguments would keep it right."
)


@dataclass(frozen=True)
class Search:
    kind: str
    query: str
    found: int


def own_word(session: int) -> str:
    return f"widget{session:05}"


SEARCHES = [
    Search("a rare word", own_word(0), 1),
    Search("a word in all", "function", LISTED),
    Search("a prefix of 10,000 words", "widg", LISTED),
]


def fill(scratch: Scratch) -> None:
    for first in range(0, SESSIONS, SESSIONS_PER_SERVER):
        with serve(in_rotation(EXPLANATION)) as model, connect(scratch, model) as editor:
            for session in range(first, first + SESSIONS_PER_SERVER):
                editor.run(f"Why does the add function give {own_word(session)} a wrong total?")
                editor.forget_events()
    with serve(one_by_one()) as model, connect(scratch, model) as editor:
        listed = editor.request("cascade/session/list", {"limit": 2 * SESSIONS})
    stored = len(listed.message["result"]["sessions"])
    require(stored == SESSIONS, f"the store should have {SESSIONS} sessions, but has {stored}.")


def start_beside_empty(runs: int, full: Scratch) -> Row:
    start = partial(play, Task("Say hello.", lambda _: one_by_one()), "cascade", Cascade())
    with small_project() as empty:
        trials = {"full": partial(start, full), "empty store": partial(start, empty)}
        figures = medians(take_turns(runs, trials), lambda trace: trace.startup)
    title = "10,000 sessions: process start to first request"
    return Row(title, "ms", figures.pop("full"), WithinTimes(1.2), figures)


def time_search(scratch: Scratch, search: Search) -> float:
    with serve(one_by_one()) as model, connect(scratch, model) as editor:
        listed = editor.request("cascade/session/list", {"query": search.query, "limit": LISTED})
        elapsed = listed.arrived - editor.last_sent
    found = sum(search.query in each["excerpt"] for each in listed.message["result"]["sessions"])
    require(found == search.found, f"'{search.query}' found {found}, and not {search.found}.")
    return elapsed


def measure(runs: int) -> Iterator[Row]:
    with small_project() as scratch:
        fill(scratch)
        yield start_beside_empty(runs, scratch)
        for search in SEARCHES:
            elapsed = median_of(runs, partial(time_search, scratch, search))
            yield Row(f"10,000 sessions: search for {search.kind}", "ms", elapsed, Under(20))

"""Taking up a session of 1,000 turns in a new process."""

from collections.abc import Iterator
from functools import partial

from agents.cascade import Cascade, Provider
from editor import connect
from model import ANSWER, in_rotation, one_by_one, serve
from project import MODULES, marker, small_project
from report import Row, Under
from sampling import median_of, require
from scratch import Scratch
from wire import Reply

TURNS = 1_000
# Few enough that a server is done well before its deadline.
TURNS_PER_SERVER = 100
# It holds the whole history, so nothing is compacted.
ROOMY = Provider(context_tokens=1_000_000)


def hold_session(scratch: Scratch) -> str:
    session = None
    turns = ((Reply(calls=(Cascade().read(path),)), ANSWER) for path in MODULES)
    with serve(in_rotation(*(reply for turn in turns for reply in turn))) as model:
        for first in range(0, TURNS, TURNS_PER_SERVER):
            with connect(scratch, model, provider=ROOMY) as editor:
                for turn in range(first, first + TURNS_PER_SERVER):
                    editor.run(f"Question {turn}: what does the next module do?", session)
                    session = editor.last_session
                    editor.forget_events()
                    # Together, the requests are over a gigabyte.
                    model.exchanges.clear()
    assert session
    return session


def time_get(scratch: Scratch, session: str) -> float:
    with serve(one_by_one()) as model, connect(scratch, model, provider=ROOMY) as editor:
        got = editor.request("cascade/session/get", {"sessionId": session})
        elapsed = got.arrived - editor.last_sent
    answers = [turn["answer"] for turn in got.message["result"]["turns"]]
    require(answers == [ANSWER.text] * TURNS, f"of {TURNS} answers, it gave {len(answers)}.")
    return elapsed


def time_follow_up(scratch: Scratch, session: str) -> float:
    with serve(in_rotation(ANSWER)) as model, connect(scratch, model, provider=ROOMY) as editor:
        editor.run("Sum it all up.", session)
        first = model.exchanges[0]
        elapsed = first.arrived - editor.last_sent
    files = sum(
        any(marker(path) in text for path in MODULES) for text in first.request.tool_results
    )
    require(files == TURNS, f"of the {TURNS} files that were read, the follow-up sent {files}.")
    return elapsed


def measure(runs: int) -> Iterator[Row]:
    with small_project() as scratch:
        session = hold_session(scratch)
        for step, trial in (("get it", time_get), ("follow-up to first request", time_follow_up)):
            elapsed = median_of(runs, partial(trial, scratch, session))
            yield Row(f"Session of 1,000 turns: {step}", "ms", elapsed, Under(50))

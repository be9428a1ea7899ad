"""What Cascade leaves for a provider to reuse: the start of a request, and the connection."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from agents.cascade import Cascade, Provider
from editor import connect
from formats import FORMATS
from groups.team import FIX_SIX_FILES
from model import ANSWER, in_rotation, serve
from project import MODULES, small_project
from report import AtLeast, AtMost, Row
from sampling import require
from terminal import play
from wire import Format, Reply

CALLS = 20


def share_in(start: bytes, other: bytes) -> float:
    """How much of `start` is also the start of `other`."""
    differences = (at for at in range(len(start)) if start[at : at + 1] != other[at : at + 1])
    return next(differences, len(start)) / len(start)


def least_share_in_next(wire: Format) -> float:
    agent, provider = Cascade(), Provider(wire, thinks=True)
    first, second, third = MODULES[:3]
    loop = [
        Reply(calls=(agent.read(first),), reasoning="Start with one module."),
        Reply("Two more.", (agent.read(second), agent.read(third)), "Compare it with others."),
        Reply(calls=(agent.edit(first),), reasoning="It subtracts."),
        Reply(ANSWER.text, reasoning="That was all."),
    ]
    follow_up = [Reply(calls=(agent.edit(second),), reasoning="The same bug."), ANSWER]
    replies = [*loop, *follow_up, ANSWER]
    with small_project() as scratch, serve(in_rotation(*replies)) as model:
        with connect(scratch, model, provider=provider) as editor:
            editor.propose("Fix the first add function.")
            editor.run("Now fix the second.", editor.last_session)
        with connect(scratch, model, provider=provider) as later:
            later.run("What is left?", editor.last_session)
    requests = [exchange.request for exchange in model.exchanges]
    require(len(requests) == len(replies), f"{wire.name} took {len(requests)} calls.")
    for reply in replies:
        sent_back = requests[-1].mentions(reply.reasoning)
        require(sent_back, f"{wire.name} did not get '{reply.reasoning}' back.")
    return min(share_in(one.through_last_message, after.raw) for one, after in pairwise(requests))


def least_share_among_workers(wire: Format) -> float:
    task = replace(FIX_SIX_FILES, latency=0)
    with small_project() as scratch:
        trace = play(task, wire.name, Cascade(mode="team", provider=Provider(wire)), scratch)
    workers = [turn.request for turn in trace.turns if turn.request.model == "t3"]
    return min(share_in(one.through_preamble, other.raw) for one in workers for other in workers)


def connections_opened(wire: Format) -> int:
    replies = [*(Reply(calls=(Cascade().read(path),)) for path in MODULES[:4]), ANSWER]
    with (
        small_project() as scratch,
        serve(in_rotation(*replies)) as model,
        connect(scratch, model, provider=Provider(wire)) as editor,
    ):
        for _ in range(CALLS // len(replies)):
            editor.run("Read a few modules.")
    require(len(model.exchanges) == CALLS, f"{wire.name} took {len(model.exchanges)} calls.")
    return model.connections


def measure(_runs: int) -> Iterator[Row]:
    """These are counts, which do not vary, so each is taken once."""
    for wire in FORMATS:
        title = f"Share of a request that starts the next: {wire.name}"
        yield Row(title, "%", least_share_in_next(wire), AtLeast(100))
    shared = min(map(least_share_among_workers, FORMATS))
    yield Row("Share of prompt and schemas common to six workers", "%", shared, AtLeast(100))
    opened = max(map(connections_opened, FORMATS))
    yield Row(f"Connections opened for {CALLS} calls", "", opened, AtMost(1))

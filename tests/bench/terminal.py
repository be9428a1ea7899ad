"""Plays a task against agents on their command lines, from process start to exit."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from agents.agent import Agent
from model import Exchange, Script, serve
from process import peak_memory, start
from project import is_fixed, marker, small_project
from sampling import require, take_turns
from scratch import Scratch
from wire import Reply, Request

# Stands for a hosted model's time to answer, in tasks where the number of calls is what counts.
MODEL_LATENCY_S = 0.4


@dataclass(frozen=True)
class Task:
    prompt: str
    script: Callable[[Agent], Script]
    latency: float = 0
    reads: Sequence[str] = ()
    """Files whose text must reach the model."""
    fixes: Sequence[str] = ()
    """Files that must end up fixed on disk."""


@dataclass(frozen=True)
class Trace:
    started: float
    elapsed: float
    exchanges: list[Exchange]
    peak_memory: int

    @property
    def turns(self) -> list[Exchange]:
        """The exchanges of the agent loop, without side calls."""
        return [exchange for exchange in self.exchanges if exchange.request.offers_tools]

    @property
    def startup(self) -> float:
        """From the start of the process to its first request."""
        return self.exchanges[0].arrived - self.started

    @property
    def bytes_sent(self) -> int:
        return sum(exchange.request.size for exchange in self.exchanges)

    @property
    def largest_preamble(self) -> int:
        return max(turn.request.preamble_size for turn in self.turns)


def compare(task: Task, agents: Mapping[str, Agent], runs: int) -> dict[str, list[Trace]]:
    """Each agent keeps its home between runs, so none pays for a first start."""
    with contextlib.ExitStack() as stack:
        trials = {
            name: partial(play, task, name, agent, stack.enter_context(small_project()))
            for name, agent in agents.items()
        }
        return take_turns(runs, trials)


def play(task: Task, name: str, agent: Agent, scratch: Scratch) -> Trace:
    scratch.git("restore", ".")
    script = task.script(agent)
    memory = 0

    def weighing(request: Request) -> Reply:
        # The agent is waiting for its last reply, so even one that lives 10 ms is there to be read.
        nonlocal memory
        reply = script(request)
        if task.reads and request.offers_tools and not reply.calls:
            memory = peak_memory(process.child.pid)
        return reply

    with serve(weighing, task.latency) as model:
        with start(agent.command(scratch.home, model.url, task.prompt), scratch) as process:
            status = process.child.wait()
            elapsed = time.monotonic() - process.started
        exchanges = sorted(model.exchanges, key=lambda exchange: exchange.arrived)
    trace = Trace(process.started, elapsed, exchanges, memory)

    output = f"Its output ended:\n{scratch.last_output()}"
    require(status == 0, f"{name} exited with status {status}. {output}")
    require(trace.turns, f"{name} never called the model. {output}")
    for path in task.reads:
        sent = trace.turns[-1].request.mentions(marker(path))
        require(sent, f"{name} did not send {path} to the model. {output}")
    for path in task.fixes:
        require(is_fixed(scratch, path), f"{name} did not fix {path}. {output}")
    return trace

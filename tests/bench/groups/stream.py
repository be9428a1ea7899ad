"""How fast a long answer passes from the model to the editor, on one core."""

import os
from collections.abc import Iterator
from functools import partial

from agents.cascade import Provider
from editor import connect
from formats import FORMATS
from model import Prepared, in_rotation, prepare, serve
from project import small_project
from report import AtLeast, Row
from sampling import median_of, require
from scratch import Scratch
from wire import Format, Reply

TOKENS = 100_000
TOKEN_CHARACTERS = 4
SENTENCE = 'Step {}: `add` returns "a - b", so the café\'s total is off → use the sum 🙂.\n'


def answer() -> str:
    """Numbered, so that text which is lost, repeated or out of order shows."""
    return "".join(map(SENTENCE.format, range(TOKENS // 10)))[: TOKENS * TOKEN_CHARACTERS]


def tokens_a_second(scratch: Scratch, wire: Format, reply: Prepared) -> float:
    core = max(os.sched_getaffinity(0))
    with (
        serve(in_rotation(reply)) as model,
        connect(scratch, model, provider=Provider(wire), core=core) as editor,
    ):
        run = editor.start_run("Explain this project.")
        elapsed = editor.wait_for_end("done").arrived - model.exchanges[0].answered
        shown = editor.streamed(run, "text")
    failure = f"{wire.name} showed other text: {len(shown)} characters for {len(reply.text)}."
    require(shown == reply.text, failure)
    return TOKENS / elapsed


def measure(runs: int) -> Iterator[Row]:
    reply = Reply(answer(), fragment=TOKEN_CHARACTERS)
    with small_project() as scratch:
        for wire in FORMATS:
            rate = median_of(runs, partial(tokens_a_second, scratch, wire, prepare(wire, reply)))
            yield Row(f"Tokens a second on one core: {wire.name}", "", rate, AtLeast(100_000))

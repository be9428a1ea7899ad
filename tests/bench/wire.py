"""Requests and replies, apart from the format in which they travel."""

import itertools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sampling import require

Json = dict[str, Any]

# What every reply says of itself.
MODEL_NAME = "scripted-model-2026-01-01"
OUTPUT_TOKENS = 20
SIGNATURE = "c2lnbmVk" * 40
SYSTEM_ROLES = ("system", "developer")

_ids = itertools.count(1)


def new_id(kind: str) -> str:
    return f"{kind}_{next(_ids):032}"


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def data_event(data: Json) -> str:
    return f"data: {compact(data)}\n\n"


def named_event(data: Json) -> str:
    return f"event: {data['type']}\n{data_event(data)}"


def openai_usage(input_tokens: int, input_key: str, output_key: str) -> Json:
    total = input_tokens + OUTPUT_TOKENS
    return {input_key: input_tokens, output_key: OUTPUT_TOKENS, "total_tokens": total}


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Json | str
    """A string is the input of a free-form tool."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    fragment: int | None = None
    """Characters in each event. With none, each part of the reply is one event."""

    def pieces(self, text: str) -> Iterator[str]:
        step = self.fragment or len(text) or 1
        return (text[at : at + step] for at in range(0, len(text), step))


class Format(ABC):
    name: str
    provider_type: str
    """Its `type` in Cascade's config."""
    path_end: str
    limit_field: str
    """The field with the limit on output, which may differ from call to call."""
    messages_field = "messages"
    content_type = "text/event-stream"
    splits_calls = True
    """Whether a call's arguments can come in fragments."""

    @abstractmethod
    def events(self, reply: Reply, input_tokens: int) -> Iterator[str]:
        """With the fields that the real API puts in each event, since parsing them takes time."""

    def tool_results(self, message: Json) -> list[Json]:
        return [message] if message.get("role") == "tool" else []

    def model_of(self, request: "Request") -> str:
        return str(request.body["model"])


@dataclass(frozen=True)
class Request:
    format: Format
    path: str
    raw: bytes

    @cached_property
    def body(self) -> Json:
        """Parsed only if it is looked at, since a long session's requests are large."""
        return dict(json.loads(self.raw))

    @property
    def size(self) -> int:
        return len(self.raw)

    @property
    def model(self) -> str:
        return self.format.model_of(self)

    @property
    def messages(self) -> list[Json]:
        return list(self.body[self.format.messages_field])

    @property
    def offers_tools(self) -> bool:
        """False for a side call, such as the one that gives a session its title."""
        return bool(self.body.get("tools"))

    @property
    def tool_results(self) -> list[str]:
        results = map(self.format.tool_results, self.messages)
        return list(map(json.dumps, itertools.chain.from_iterable(results)))

    @property
    def preamble_size(self) -> int:
        """Bytes of system prompt and tool schemas in one of OpenAI's formats, as compact JSON."""
        system = [m for m in self.messages if m.get("role") in SYSTEM_ROLES]
        parts = filter(None, [self.body.get("instructions"), *system, self.body.get("tools")])
        return sum(len(compact(part).encode()) for part in parts)

    @property
    def through_last_message(self) -> bytes:
        """The start of a body of Cascade's, which ends with its messages and the output limit."""
        fields, last = list(self.body), [self.format.messages_field, self.format.limit_field]
        require(fields[-2:] == last, f"a body should end with {last}, but its fields are {fields}.")
        return self.raw[: self.raw.rindex(f'],"{self.format.limit_field}":'.encode())]

    @property
    def through_preamble(self) -> bytes:
        """The start of a body of Cascade's, up to its first message that is no system prompt."""
        text = self.through_last_message.decode()
        end = next(re.finditer(rf',"{self.format.messages_field}":\[', text)).end()
        for _ in itertools.takewhile(lambda m: m.get("role") in SYSTEM_ROLES, self.messages):
            end = json.JSONDecoder().raw_decode(text, end)[1] + len(",")
        return text[:end].encode()

    def mentions(self, text: str) -> bool:
        return text in json.dumps(self.messages)

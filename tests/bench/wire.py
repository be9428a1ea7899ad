"""OpenAI's two wire formats, chat completions and Responses, as far as the agents need them."""

import itertools
import json
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

_ids = itertools.count(1)


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: Json | str
    """A string is the input of a free-form tool."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True)
class Request:
    body: Json
    size: int

    @property
    def messages(self) -> list[Json]:
        return list(self.body.get("messages") or self.body["input"])

    @property
    def offers_tools(self) -> bool:
        """False for a side call, such as the one that gives a session its title."""
        return bool(self.body.get("tools"))

    @property
    def tool_results(self) -> list[str]:
        return [
            json.dumps(message)
            for message in self.messages
            if message.get("role") == "tool" or message.get("type", "").endswith("_call_output")
        ]

    @property
    def preamble_size(self) -> int:
        """Bytes of system prompt and tool schemas, as compact JSON."""
        system = [m for m in self.messages if m.get("role") in ("system", "developer")]
        parts = filter(None, [self.body.get("instructions"), *system, self.body.get("tools")])
        compact = (json.dumps(part, separators=(",", ":"), ensure_ascii=False) for part in parts)
        return sum(len(text.encode()) for text in compact)

    def mentions(self, text: str) -> bool:
        return text in json.dumps(self.messages)


def chat_events(request: Request, reply: Reply) -> list[str]:
    number = next(_ids)
    delta: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        delta["tool_calls"] = [
            {
                "index": index,
                "id": f"call_{number}_{index}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for index, call in enumerate(reply.calls)
        ]
    stop = "tool_calls" if reply.calls else "stop"
    head = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1}
    chunks: list[Json] = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]},
        {"choices": [], "usage": usage(request, "prompt_tokens", "completion_tokens")},
    ]
    lines = [json.dumps({**head, "model": request.body["model"], **chunk}) for chunk in chunks]
    return [f"data: {line}\n\n" for line in [*lines, "[DONE]"]]


def responses_events(request: Request, reply: Reply) -> list[str]:
    response = {"id": f"resp_{next(_ids)}"}
    content = [{"type": "output_text", "text": reply.text}]
    message = {"type": "message", "role": "assistant", "id": f"msg_{next(_ids)}"}
    items = [call_item(call) for call in reply.calls] or [{**message, "content": content}]
    completed = {"status": "completed", "usage": usage(request, "input_tokens", "output_tokens")}
    events: list[Json] = [
        {"type": "response.created", "response": response},
        *(
            {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
            for index, item in enumerate(items)
            for stage in ("added", "done")
        ),
        {"type": "response.completed", "response": {**response, **completed}},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]


def call_item(call: ToolCall) -> Json:
    item = {"call_id": f"call_{next(_ids)}", "name": call.name}
    if isinstance(call.arguments, str):
        return {**item, "type": "custom_tool_call", "input": call.arguments}
    return {**item, "type": "function_call", "arguments": json.dumps(call.arguments)}


def usage(request: Request, input_key: str, output_key: str) -> Json:
    read, written = request.size // 4, 20
    return {input_key: read, output_key: written, "total_tokens": read + written}

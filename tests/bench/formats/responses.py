"""OpenAI's Responses API."""

import json
from collections.abc import Iterator

from wire import SIGNATURE, Format, Json, Reply, named_event, new_id, openai_usage


class Responses(Format):
    name = "OpenAI Responses"
    provider_type = "openai"
    path_end = "/responses"
    limit_field = "max_output_tokens"
    messages_field = "input"

    def events(self, reply: Reply, input_tokens: int) -> Iterator[str]:
        for number, event in enumerate(stages(reply, input_tokens)):
            yield named_event({**event, "sequence_number": number})

    def tool_results(self, message: Json) -> list[Json]:
        return [message] if message.get("type", "").endswith("_call_output") else []


def stages(reply: Reply, input_tokens: int) -> Iterator[Json]:
    response = {"id": new_id("resp")}
    yield {"type": "response.created", "response": response}
    for index, (empty, content, stream, text) in enumerate(items(reply)):
        item, place = {"id": new_id("item"), **empty}, {"output_index": index}
        yield {"type": "response.output_item.added", **place, "item": item}
        # The item that is done has it all, so a reply that is sent whole needs no delta.
        if reply.fragment:
            head = {**stream, **place, "item_id": item["id"], "obfuscation": "padded"}
            yield from ({**head, "delta": piece} for piece in reply.pieces(text))
        yield {"type": "response.output_item.done", **place, "item": item | content}
    usage = openai_usage(input_tokens, "input_tokens", "output_tokens")
    completed = {**response, "status": "completed", "usage": usage}
    yield {"type": "response.completed", "response": completed}


def items(reply: Reply) -> Iterator[tuple[Json, Json, Json, str]]:
    """Each item as it starts, what it gains, the fields of its deltas, and their text."""
    if text := reply.reasoning:
        yield (
            {"type": "reasoning", "summary": []},
            {"summary": [{"type": "summary_text", "text": text}], "encrypted_content": SIGNATURE},
            {"type": "response.reasoning_summary_text.delta", "summary_index": 0},
            text,
        )
    if text := reply.text:
        yield (
            {"type": "message", "role": "assistant", "content": []},
            {"content": [{"type": "output_text", "text": text}]},
            {"type": "response.output_text.delta", "content_index": 0, "logprobs": []},
            text,
        )
    for call in reply.calls:
        if isinstance(call.arguments, str):
            kind, field, text = "custom_tool_call", "input", call.arguments
        else:
            kind, field, text = "function_call", "arguments", json.dumps(call.arguments)
        yield (
            {"type": kind, "call_id": new_id("call"), "name": call.name, field: ""},
            {field: text},
            {"type": f"response.{kind}_{field}.delta"},
            text,
        )

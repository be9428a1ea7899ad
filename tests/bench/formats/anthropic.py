"""Anthropic's Messages API."""

import json
from collections.abc import Iterable, Iterator

from wire import MODEL_NAME, OUTPUT_TOKENS, SIGNATURE, Format, Json, Reply, named_event, new_id


class Anthropic(Format):
    name = "Anthropic Messages"
    provider_type = "anthropic"
    path_end = "/messages"
    limit_field = "max_tokens"

    def events(self, reply: Reply, input_tokens: int) -> Iterator[str]:
        def event(kind: str, **fields: object) -> str:
            return named_event({"type": kind, **fields})

        message = {"id": new_id("msg"), "role": "assistant", "model": MODEL_NAME, "content": []}
        yield event("message_start", message={**message, "usage": {"input_tokens": input_tokens}})
        for index, (block, deltas) in enumerate(blocks(reply)):
            yield event("content_block_start", index=index, content_block=block)
            yield from (event("content_block_delta", index=index, delta=each) for each in deltas)
            yield event("content_block_stop", index=index)
        stop = {"stop_reason": "tool_use" if reply.calls else "end_turn"}
        yield event("message_delta", delta=stop, usage={"output_tokens": OUTPUT_TOKENS})
        yield event("message_stop")

    def tool_results(self, message: Json) -> list[Json]:
        return [block for block in message["content"] if block["type"] == "tool_result"]


def blocks(reply: Reply) -> Iterator[tuple[Json, Iterable[Json]]]:
    """Each block as it starts, and its deltas."""

    def deltas(kind: str, field: str, text: str) -> Iterator[Json]:
        return ({"type": f"{kind}_delta", field: piece} for piece in reply.pieces(text))

    if reply.reasoning:
        thoughts = deltas("thinking", "thinking", reply.reasoning)
        signature = {"type": "signature_delta", "signature": SIGNATURE}
        yield {"type": "thinking", "thinking": "", "signature": ""}, [*thoughts, signature]
    if reply.text:
        yield {"type": "text", "text": ""}, deltas("text", "text", reply.text)
    for call in reply.calls:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": {}}
        yield block, deltas("input_json", "partial_json", json.dumps(call.arguments))

"""OpenAI's chat completions, with reasoning as DeepSeek sends it."""

import json
from collections.abc import Iterator

from wire import MODEL_NAME, Format, Json, Reply, data_event, new_id, openai_usage


class Chat(Format):
    name = "chat completions"
    provider_type = "openai-compatible"
    path_end = "/chat/completions"
    limit_field = "max_tokens"

    def events(self, reply: Reply, input_tokens: int) -> Iterator[str]:
        head = {
            "id": new_id("chat"),
            "object": "chat.completion.chunk",
            "created": 1_767_225_600,
            "model": MODEL_NAME,
            "service_tier": "default",
            "system_fingerprint": "fp_0123456789",
        }

        def chunk(delta: Json, stop: str | None = None) -> str:
            choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": stop}
            return data_event({**head, "choices": [choice], "usage": None, "obfuscation": "padded"})

        yield chunk({"role": "assistant"})
        yield from map(chunk, deltas(reply))
        yield chunk({}, "tool_calls" if reply.calls else "stop")
        usage = openai_usage(input_tokens, "prompt_tokens", "completion_tokens")
        yield data_event({**head, "choices": [], "usage": usage})
        yield "data: [DONE]\n\n"


def deltas(reply: Reply) -> Iterator[Json]:
    yield from ({"reasoning_content": piece} for piece in reply.pieces(reply.reasoning))
    yield from ({"content": piece} for piece in reply.pieces(reply.text))
    for index, call in enumerate(reply.calls):
        first, *rest = reply.pieces(json.dumps(call.arguments))
        opening = {"index": index, "id": new_id("call"), "type": "function"}
        yield {"tool_calls": [{**opening, "function": {"name": call.name, "arguments": first}}]}
        for piece in rest:
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

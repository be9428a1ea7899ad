"""Ollama's native API."""

from collections.abc import Iterator

from wire import MODEL_NAME, OUTPUT_TOKENS, Format, Json, Reply, compact

# Cascade asks what a model can do before it calls it.
SHOW_PATH_END = "/api/show"
SHOWN = {"capabilities": ["completion", "tools", "thinking"]}


class Ollama(Format):
    name = "Ollama"
    provider_type = "ollama"
    path_end = "/api/chat"
    limit_field = "options"
    content_type = "application/x-ndjson"
    splits_calls = False

    def events(self, reply: Reply, input_tokens: int) -> Iterator[str]:
        def line(said: Json, **ending: object) -> str:
            head = {"model": MODEL_NAME, "created_at": "2026-01-01T00:00:00.000000000Z"}
            message = {"role": "assistant", "content": "", **said}
            return compact({**head, "message": message, "done": bool(ending), **ending}) + "\n"

        yield from (line({"thinking": piece}) for piece in reply.pieces(reply.reasoning))
        yield from (line({"content": piece}) for piece in reply.pieces(reply.text))
        for call in reply.calls:
            function = {"name": call.name, "arguments": call.arguments}
            yield line({"tool_calls": [{"function": function}]})
        yield line({}, done_reason="stop", prompt_eval_count=input_tokens, eval_count=OUTPUT_TOKENS)

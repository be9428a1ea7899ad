"""Gemini's `streamGenerateContent`, with a call's fragments as Vertex AI sends them."""

from collections.abc import Iterator

from wire import (
    MODEL_NAME,
    OUTPUT_TOKENS,
    SIGNATURE,
    Format,
    Json,
    Reply,
    Request,
    data_event,
    new_id,
)


class Gemini(Format):
    name = "Gemini"
    provider_type = "gemini"
    path_end = ":streamGenerateContent?alt=sse"
    limit_field = "generationConfig"
    messages_field = "contents"

    def events(self, reply: Reply, input_tokens: int) -> Iterator[str]:
        usage = {
            "promptTokenCount": input_tokens,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": input_tokens + OUTPUT_TOKENS,
            "promptTokensDetails": [{"modality": "TEXT", "tokenCount": input_tokens}],
        }
        tail = {"usageMetadata": usage, "modelVersion": MODEL_NAME, "responseId": new_id("r")}

        def chunk(part: Json, **ending: str) -> str:
            candidate = {"content": {"parts": [part], "role": "model"}, **ending, "index": 0}
            return data_event({"candidates": [candidate], **tail})

        yield from map(chunk, parts(reply))
        yield chunk({"text": ""}, finishReason="STOP")

    def tool_results(self, message: Json) -> list[Json]:
        return [part for part in message["parts"] if "functionResponse" in part]

    def model_of(self, request: Request) -> str:
        return request.path.removesuffix(self.path_end).rpartition("/")[2]


def parts(reply: Reply) -> Iterator[Json]:
    signed = {"thoughtSignature": SIGNATURE}
    yield from ({"text": piece, "thought": True} for piece in reply.pieces(reply.reasoning))
    yield from ({"text": piece} for piece in reply.pieces(reply.text))
    for call in reply.calls:
        if not reply.fragment:
            yield {"functionCall": {"name": call.name, "args": call.arguments}, **signed}
            continue
        assert isinstance(call.arguments, dict)
        more = {"willContinue": True}
        yield {"functionCall": {"name": call.name, **more}, **signed}
        for name, text in call.arguments.items():
            for piece in reply.pieces(text):
                argument = {"jsonPath": f"$.{name}", "stringValue": piece, **more}
                yield {"functionCall": {"partialArgs": [argument], **more}}
        yield {"functionCall": {}}

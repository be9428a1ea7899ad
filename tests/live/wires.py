"""What each wire format must deliver from the Ollama in $OLLAMA_HOST, whatever its model says."""

import os
import time

from cascade import Json, Run, cascade_with

MODEL = "smollm2:360m"

# The type of provider that speaks each format, and the path of its base URL.
WIRES = {
    "native": ("ollama", ""),
    "chat completions": ("openai-compatible", "/v1"),
    "Responses": ("openai", "/v1"),
    "Messages": ("anthropic", ""),
}


def config(kind: str, path: str) -> Json:
    url = f"http://{os.environ['OLLAMA_HOST']}{path}"
    return {
        "providers": [{"type": kind, "baseUrl": url, "model": MODEL}],
        # The context is the one that Ollama's /v1 routes use on a CPU, so the model loads once.
        # Those routes ignore the Modelfile's temperature, so a reply may ramble.
        "modelInfo": {MODEL: {"contextTokens": 4096, "maxOutputTokens": 16}},
    }


def last_reply(run: Run) -> str:
    """The text that was streamed for the last call. A `usage` event ends each call."""
    replies = [""]
    for event in run.events:
        if event["type"] == "text":
            replies[-1] += event["text"]
        elif event["type"] == "usage":
            replies.append("")
    return replies[-2]


def check_delivery(run: Run) -> None:
    calls = run.of_type("usage")
    run.expect(calls, "usage is reported")
    for call in calls:
        run.expect(not call["estimated"], "usage is the server's own count")
        run.expect(call["inputTokens"] and call["outputTokens"], "tokens are counted both ways")
    run.expect(not run.of_type("retry"), "no call has to be repeated")
    answer = run.finished["answer"]
    run.expect(answer, "there is an answer")
    run.expect(last_reply(run) == answer, "the streamed text is the answer")


def check_wire(kind: str, path: str) -> None:
    with cascade_with(config(kind, path)) as cascade:
        first = cascade.run("--mode", "ask", "What is the capital of France?")
        check_delivery(first)
        # Shorter than the first prompt, so only the history can make this request the larger.
        second = cascade.run("--mode", "ask", "--session", cascade.last_session(), "And of Spain?")
        check_delivery(second)
    before, after = first.of_type("usage")[-1], second.of_type("usage")[0]
    second.expect(after["inputTokens"] > before["inputTokens"], "the server reads the history")


def main() -> None:
    for name, (kind, path) in WIRES.items():
        started = time.monotonic()
        check_wire(kind, path)
        print(f"ok   {name} ({time.monotonic() - started:.1f} s)", flush=True)


if __name__ == "__main__":
    main()

"""A team must finish through LiteLLM, though a server behind it dies in the middle of a reply."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cascade import DEADLINE_S, Json, Run, cascade_with
from scripted_server import BUG, FILES, FIX

KEY = "sk-only-for-this-test"
SOURCE = "def add(a, b):\n    {}\n"


def litellm_config(urls: list[str]) -> Json:
    return {
        "model_list": [
            {
                "model_name": model,
                "litellm_params": {"model": f"hosted_vllm/{model}", "api_base": url},
            }
            for model in ("large", "small")
            for url in urls
        ],
        "router_settings": {"num_retries": 2, "allowed_fails": 0, "cooldown_time": 60},
        "general_settings": {"master_key": KEY},
    }


def cascade_config(url: str) -> Json:
    provider = {"type": "openai-compatible", "label": "farm", "baseUrl": url, "apiKey": KEY}
    return {
        "providers": [{**provider, "concurrency": 6, "local": True}],
        "models": {"t1": "farm:large", "t2": "farm:large", "t3": "farm:small"},
        "modelInfo": {
            "large": {"inputUsd": 1, "outputUsd": 4, "contextTokens": 32768},
            "small": {"inputUsd": 0.1, "outputUsd": 0.4, "contextTokens": 32768},
        },
        "t3Execution": "parallel",
    }


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    output: IO[str]
    url: str


@contextlib.contextmanager
def serving(command: list[str], announcement: str, **variables: str) -> Iterator[Server]:
    """Waits until the output matches `announcement`, whose group is the URL."""
    with (
        tempfile.TemporaryDirectory(prefix="cascade-live-") as home,
        subprocess.Popen(
            command,
            cwd=home,
            env={"HOME": home, "PATH": os.defpath, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        ) as process,
    ):
        assert process.stdout
        watchdog = threading.Timer(DEADLINE_S, process.kill)
        watchdog.start()
        try:
            output = ""
            while not (announced := re.search(announcement, output)):
                if not (line := process.stdout.readline()):
                    raise SystemExit(f"{output}\nerror: {command[0]} did not start. See above.")
                output += line
            watchdog.cancel()
            yield Server(process, process.stdout, announced[1])
        finally:
            watchdog.cancel()
            process.kill()


def scripted_server(*arguments: str) -> contextlib.AbstractContextManager[Server]:
    program = str(Path(__file__).with_name("scripted_server.py"))
    return serving([sys.executable, "-B", program, *arguments], r"(http://\S+)")


@contextlib.contextmanager
def litellm(config: Json) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        json.dump(config, file)
        file.flush()
        program = shutil.which("litellm") or "litellm"
        options = ["--config", file.name, "--host", "127.0.0.1", "--port", "0"]
        with serving(
            [program, *options],
            r"Uvicorn running on (http://\S+)",
            # Each of these is a file that it would otherwise download.
            LITELLM_LOCAL_MODEL_COST_MAP="True",
            LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
        ) as server:
            # It logs every failure at length, and would stall on a full pipe.
            threading.Thread(target=server.output.read, daemon=True).start()
            yield f"{server.url}/v1"


def run_team(url: str) -> Run:
    with cascade_with(cascade_config(url)) as cascade:
        for path in FILES:
            (cascade.workspace / path).write_text(SOURCE.format(BUG))
        run = cascade.run("--mode", "team", "--apply", "Fix add in every module.")
        for path in FILES:
            text = (cascade.workspace / path).read_text()
            run.expect(text == SOURCE.format(FIX), f"{path} is fixed")
    workers = [agent for agent in run.of_type("agent") if agent["role"] == "worker"]
    done = [worker["title"] for worker in workers if worker["state"] == "done"]
    run.expect(sorted(done) == FILES, "every worker finishes")
    run.expect(run.finished["costUsd"], "`modelInfo` prices the run")
    return run


def main() -> None:
    with scripted_server("3") as dying, scripted_server() as lasting:
        with litellm(litellm_config([dying.url, lasting.url])) as url:
            run = run_team(url)
        run.expect(dying.process.poll() == -signal.SIGKILL, "one server dies during the run")
        lasting.process.kill()
        print(f"The server that died took {len(dying.output.readlines())} calls.")
        print(f"The other took {len(lasting.output.readlines())}.")
    for retry in run.of_type("retry"):
        print(f"Cascade repeated a call: {retry['cause']}")
    print(f"ok   {run.finished['receipt']['summary']}")


if __name__ == "__main__":
    main()

"""Cascade, with each tier on a model named after it, so that a request shows who sent it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from agents.agent import Agent
from formats import CHAT
from model import ANSWER, Script
from process import Command
from project import BUG, FIX, marker
from scratch import write
from wire import Format, Reply, Request, ToolCall

TIERS = ("t1", "t2", "t3")
ANY_COMMAND = "Bash(*)"
FINISH = ToolCall("finish", {"summary": ANSWER.text})


def shell(command: str) -> ToolCall:
    return ToolCall("shell", {"command": command})


@dataclass(frozen=True)
class Provider:
    """What Cascade is told of the scripted model."""

    format: Format = CHAT
    context_tokens: int = 128_000
    thinks: bool = False
    concurrency: int = 8


USUAL_PROVIDER = Provider()


def cascade_command(home: Path, url: str, provider: Provider, *arguments: str) -> Command:
    """The caps on a run's tokens and cost stay at their defaults, as does the work they take."""
    server = {"baseUrl": url, "apiKey": "unused", "concurrency": provider.concurrency}
    info = {"inputUsd": 1, "outputUsd": 5, "contextTokens": provider.context_tokens}
    thinking = {"thinking": "effort"} if provider.thinks else {}
    config = {
        "providers": [{"type": provider.format.provider_type, **server}],
        "models": {tier: tier for tier in TIERS},
        "modelInfo": {tier: {**info, **thinking} for tier in TIERS},
        # A failed call must be an error, and not a slow figure.
        "retry": {"maxRetries": 0},
        "t3Execution": "parallel",
        "checks": [],
    }
    write(home / "cascade/config.json", json.dumps(config))
    return Command([os.environ["CASCADE_BIN"], *arguments], {"CASCADE_HOME": str(home / "cascade")})


@dataclass(frozen=True)
class Cascade(Agent):
    mode: str = "auto"
    finishes: bool = False
    """Whether the model sends `finish` along with its edit."""
    allow: str | None = None
    """A permission rule."""
    provider: Provider = USUAL_PROVIDER

    def command(self, home: Path, url: str, prompt: str) -> Command:
        rules = ["--allow", self.allow] if self.allow else []
        arguments = ["run", "--apply", "--mode", self.mode, *rules, prompt]
        return cascade_command(home, url, self.provider, *arguments)

    def read(self, path: str) -> ToolCall:
        return ToolCall("file_read", {"path": path})

    def edit(self, path: str, fix: str = FIX) -> ToolCall:
        return ToolCall("file_edit", {"path": path, "old_string": BUG, "new_string": fix})

    def fixing(self, path: str) -> Script:
        """Reads the file only if Cascade has not already put it in the request."""
        finish = [FINISH] if self.finishes else []

        def script(request: Request) -> Reply:
            if request.mentions(FIX):
                return ANSWER
            if request.mentions(marker(path)):
                return Reply(calls=(self.edit(path), *finish))
            return Reply(calls=(self.read(path),))

        return script

"""The other agents, each with telemetry and update checks off where it has a switch for them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from agents.agent import Agent
from process import Command
from project import BUG, FIX
from scratch import program, write
from wire import ToolCall

# gpt-5.5 is the model for which codex offers plain tools.
CODEX_CONFIG = """
model = "gpt-5.5"
model_provider = "scripted"
model_providers.scripted = {{ name = "scripted", base_url = "{url}", env_key = "SCRIPTED_KEY" }}
approval_policy = "never"
sandbox_mode = "{sandbox}"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
plugins = false
remote_plugin = false
apps = false
api_key_model_discovery = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
"""


def node_modules() -> Path:
    return Path(os.environ["BENCH_NODE_MODULES"])


@dataclass(frozen=True)
class Codex(Agent):
    sandbox: str = "danger-full-access"
    """Off, which makes it faster, where the others use no sandbox either."""

    def command(self, home: Path, url: str, prompt: str) -> Command:
        write(home / ".codex/config.toml", CODEX_CONFIG.format(url=url, sandbox=self.sandbox))
        # The native binary, since its launcher would add the start of Node.js.
        binary = next(node_modules().glob("@openai/codex-*/vendor/*/bin/codex"))
        return Command([binary, "exec", prompt], {"SCRIPTED_KEY": "unused"})

    @staticmethod
    def shell(command: str) -> ToolCall:
        return ToolCall("exec_command", {"cmd": command, "login": False})

    def read(self, path: str) -> ToolCall:
        return self.shell(f"cat {path}")

    def edit(self, path: str) -> ToolCall:
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{BUG}\n+{FIX}\n*** End Patch\n"
        return ToolCall("apply_patch", patch)


class Pi(Agent):
    def command(self, home: Path, url: str, prompt: str) -> Command:
        provider = {
            "api": "openai-completions",
            "baseUrl": url,
            "apiKey": "unused",
            "models": [{"id": "model"}],
        }
        write(home / ".pi/agent/models.json", json.dumps({"providers": {"scripted": provider}}))
        script = node_modules() / ".bin/pi"
        return Command(
            [program("node"), script, "--model", "scripted/model", "-p", prompt],
            {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        )

    def read(self, path: str) -> ToolCall:
        return ToolCall("read", {"path": path})

    def edit(self, path: str) -> ToolCall:
        return ToolCall("edit", {"path": path, "edits": [{"oldText": BUG, "newText": FIX}]})


class Crush(Agent):
    def command(self, home: Path, url: str, prompt: str) -> Command:
        model = {"id": "model", "name": "model", "context_window": 128_000}
        provider = {
            "type": "openai-compat",
            "base_url": url,
            "api_key": "unused",
            "models": [{**model, "default_max_tokens": 4096}],
        }
        choice = {"provider": "scripted", "model": "model"}
        config = {
            "providers": {"scripted": provider},
            "models": {"large": choice, "small": choice},
            "options": {
                "disable_metrics": True,
                "disable_provider_auto_update": True,
                "disable_default_providers": True,
                "auto_lsp": False,
            },
        }
        write(home / ".config/crush/crush.json", json.dumps(config))
        # Its update check has no switch. With this proxy, it ends at the scripted model.
        proxy = {"HTTPS_PROXY": url.removesuffix("/v1")}
        return Command([program("crush"), "run", "--quiet", prompt], proxy)

    def read(self, path: str) -> ToolCall:
        return ToolCall("view", {"file_path": path})

    def edit(self, path: str) -> ToolCall:
        return ToolCall("edit", {"file_path": path, "old_string": BUG, "new_string": FIX})


PEERS: dict[str, Agent] = {"crush": Crush(), "pi": Pi(), "codex": Codex()}

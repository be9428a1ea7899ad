"""What the benchmark needs to know about an agent."""

from abc import ABC, abstractmethod
from pathlib import Path

from model import Script, one_by_one
from process import Command
from wire import ToolCall


class Agent(ABC):
    @abstractmethod
    def command(self, home: Path, url: str, prompt: str) -> Command:
        """Configures the agent under `home` for the model at `url`, to run one prompt."""

    @abstractmethod
    def read(self, path: str) -> ToolCall: ...

    @abstractmethod
    def edit(self, path: str) -> ToolCall:
        """The call that fixes the project's bug in one file."""

    def fixing(self, path: str) -> Script:
        return one_by_one(self.read(path), self.edit(path))

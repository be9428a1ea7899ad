"""A throwaway home and repository, in which a program sees nothing of the user's."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def program(name: str) -> Path:
    """A program that scripts/bench installed."""
    return Path(os.environ["BENCH_PROGRAMS"], name)


@dataclass(frozen=True)
class Scratch:
    home: Path
    repository: Path
    temporary: Path
    log: Path
    toolchains: tuple[Path, ...] = ()
    """More folders for PATH."""

    @property
    def environment(self) -> dict[str, str]:
        folders = [os.environ["BENCH_PROGRAMS"], *map(str, self.toolchains), "/usr/bin", "/bin"]
        return {
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary),
            "PATH": ":".join(folders),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "SHELL": "/bin/bash",
            "DO_NOT_TRACK": "1",
        }

    def git(self, *arguments: str) -> None:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        command = ["git", *identity, *arguments]
        subprocess.run(command, cwd=self.repository, env=self.environment, check=True)

    def commit(self) -> None:
        self.git("add", ".")
        self.git("commit", "--quiet", "--message", "Start")

    def last_output(self) -> str:
        return self.log.read_text(errors="replace")[-2000:]


@contextlib.contextmanager
def scratch_with(files: Iterable[tuple[str, str]]) -> Iterator[Scratch]:
    """`files` are the repository's, as path and text."""
    with tempfile.TemporaryDirectory(prefix="cascade-bench-") as folder:
        root = Path(folder).resolve()
        scratch = Scratch(root / "home", root / "repository", root / "tmp", root / "output.log")
        for made in (scratch.home, scratch.repository, scratch.temporary):
            made.mkdir()
        scratch.git("init", "--quiet")
        for path, text in files:
            write(scratch.repository / path, text)
        yield scratch

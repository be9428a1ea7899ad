"""Runs the binary in $CASCADE_BIN where it sees none of the user's keys, settings or files."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

DEADLINE_S = 180


@dataclass(frozen=True)
class Run:
    events: list[Json]
    output: str

    def of_type(self, kind: str) -> list[Json]:
        return [event for event in self.events if event["type"] == kind]

    @property
    def finished(self) -> Json:
        return self.of_type("finished")[0]

    def expect(self, holds: object, claim: str) -> None:
        if not holds:
            raise SystemExit(f"{self.output}\nerror: expected that {claim}. The run is above.")


@dataclass(frozen=True)
class Cascade:
    home: Path
    workspace: Path

    def execute(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [os.environ["CASCADE_BIN"], *arguments],
            cwd=self.workspace,
            env={"HOME": str(self.home), "CASCADE_HOME": str(self.home), "PATH": os.defpath},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=DEADLINE_S,
        )

    def run(self, *arguments: str) -> Run:
        """`cascade run --json`, which must end as done."""
        process = self.execute("run", "--json", *arguments)
        events = [json.loads(line) for line in process.stdout.split("\n") if line]
        run = Run(events, process.stdout + process.stderr)
        run.expect(process.returncode == 0, "Cascade exits with 0")
        run.expect(run.finished["status"] == "done", "the run is done")
        return run

    def last_session(self) -> str:
        return str(
            json.loads(self.execute("sessions", "--json").stdout)["sessions"][0]["sessionId"]
        )


@contextlib.contextmanager
def cascade_with(config: Json) -> Iterator[Cascade]:
    with tempfile.TemporaryDirectory(prefix="cascade-live-") as folder:
        cascade = Cascade(Path(folder, "home"), Path(folder, "workspace"))
        cascade.home.mkdir()
        cascade.workspace.mkdir()
        (cascade.home / "config.json").write_text(json.dumps(config))
        yield cascade

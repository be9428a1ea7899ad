"""Choosing a mode and tier. It is too quick to see from outside, so a Rust example times it."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from report import Row, Under
from sampling import require, take_turns

REPOSITORY = Path(__file__).resolve().parents[3]
# With no `--package`, the features are those of the release, whose build is then reused.
EXAMPLE = ["cargo", "run", "--quiet", "--release", "--frozen", "--example", "routing"]
TITLES = {
    "median": "Routing: median prompt",
    "slowest": "Routing: slowest prompt",
    "long": "Routing: 1 MB prompt",
}


def time_prompts() -> dict[str, float]:
    example = subprocess.run(EXAMPLE, cwd=REPOSITORY, capture_output=True, text=True)
    require(
        example.returncode == 0,
        f"'{' '.join(EXAMPLE)}' failed. If a crate is missing, run 'cargo fetch'. "
        f"Its output ended:\n{example.stderr[-2000:]}",
    )
    return dict(json.loads(example.stdout))


def measure(runs: int) -> Iterator[Row]:
    if not shutil.which("cargo"):
        print("Skipped routing: it needs cargo, which is not on PATH.", file=sys.stderr)
        return
    samples = take_turns(runs, {"cascade": time_prompts})["cascade"]
    for figure, title in TITLES.items():
        yield Row(title, "µs", median(sample[figure] for sample in samples), Under(100))

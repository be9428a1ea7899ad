"""Figures, their goals, and the table that shows them."""

import os
import platform
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

# Figures are kept in seconds, bytes and fractions. Each unit's size in those:
UNITS = {"ms": 1e-3, "µs": 1e-6, "KB": 1e3, "MiB": 2**20, "%": 0.01, "": 1}


@dataclass(frozen=True)
class Under:
    """A limit, in the row's unit."""

    limit: float


@dataclass(frozen=True)
class AtMost:
    limit: float


@dataclass(frozen=True)
class AtLeast:
    limit: float


@dataclass(frozen=True)
class TimesLower:
    factor: float


@dataclass(frozen=True)
class WithinTimes:
    factor: float


@dataclass(frozen=True)
class Row:
    """One measure. Lower is better, unless the goal is `AtLeast`."""

    title: str
    unit: str
    cascade: float
    goal: Under | AtMost | AtLeast | TimesLower | WithinTimes | None = None
    peers: Mapping[str, float] = field(default_factory=dict)

    def show(self, figure: float) -> str:
        amount = figure / UNITS[self.unit]
        digits = f"{amount:,.0f}" if amount >= 100 else f"{amount:.3g}"
        return f"{digits} {self.unit}".strip()

    def verdict(self) -> tuple[str, str]:
        amount = self.cascade / UNITS[self.unit]
        match self.goal:
            case None:
                return "", ""
            case Under(limit):
                goal, met = f"under {limit:,g} {self.unit}", amount < limit
            case AtMost(limit):
                goal, met = f"at most {limit:,g} {self.unit}", amount <= limit
            case AtLeast(limit):
                goal, met = f"at least {limit:,g} {self.unit}", amount >= limit
            case TimesLower(factor):
                goal, met = f"{factor:g}x lower", self.cascade * factor <= min(self.peers.values())
            case WithinTimes(factor):
                goal, met = f"within {factor:g}x", self.cascade <= factor * min(self.peers.values())
        return goal.strip(), "met" if met else "**missed**"

    def comparison(self) -> tuple[str, str, str]:
        if not self.peers:
            return "", "", ""
        ranked = sorted(self.peers.items(), key=lambda peer: peer[1])
        best, *others = (f"{name} {self.show(figure)}" for name, figure in ranked)
        return best, ratio(self.cascade, ranked[0][1]), ", ".join(others)


def ratio(ours: float, theirs: float) -> str:
    if ours == theirs:
        return "equal"
    return f"{theirs / ours:.2f}x lower" if ours < theirs else f"{ours / theirs:.2f}x higher"


def table(rows: list[Row]) -> str:
    """Markdown, padded so that it also reads in a terminal."""
    lines = [["Measure", "Cascade", "Goal", "Result", "Best peer", "Ratio", "Other peers"]]
    lines += [[row.title, row.show(row.cascade), *row.verdict(), *row.comparison()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def describe_machine() -> str:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = named[1] if named else platform.machine()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2**30
    kernel = platform.release().partition("-")[0]
    return f"{len(os.sched_getaffinity(0))} cores ({processor}), {memory:.0f} GiB, Linux {kernel}"

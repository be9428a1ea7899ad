"""Repeats measurements, and refuses those in which the work was not done."""

from collections.abc import Callable, Mapping
from statistics import median
from typing import TypeVar

T = TypeVar("T")

# Far above any honest figure: it only turns a hang into an error.
DEADLINE_S = 120


class MeasurementError(Exception):
    """A program did not do what was being timed, so the figure would mean nothing."""


def require(condition: object, failure: str) -> None:
    if not condition:
        raise MeasurementError(failure)


def take_turns(runs: int, trials: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
    """Runs the trials in rotation, so that a slow spell of the machine falls on all of them.

    The first round warms caches and is dropped.
    """
    rounds = [{name: trial() for name, trial in trials.items()} for _ in range(1 + runs)]
    return {name: [results[name] for results in rounds[1:]] for name in trials}


def medians(samples: Mapping[str, list[T]], figure: Callable[[T], float]) -> dict[str, float]:
    return {name: median(map(figure, results)) for name, results in samples.items()}


def median_of(runs: int, trial: Callable[[], float]) -> float:
    return median(take_turns(runs, {"only": trial})["only"])

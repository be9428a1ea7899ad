"""The small project that agents work on: twenty 1 KB modules, each with the same bug."""

import contextlib
from collections.abc import Iterable, Iterator

from scratch import Scratch, scratch_with


def modules(count: int) -> list[str]:
    return [f"src/m{number}.py" for number in range(count)]


MODULES = modules(20)
BUG = "    return a - b"
FIX = "    return a + b"


def marker(path: str) -> str:
    """Text that a request can hold only if the agent sent that file."""
    return f"# The body of {path}."


def source(path: str) -> str:
    filler = "".join(f"\n\ndef scale_by_{n}(value):\n    return value * {n}\n" for n in range(20))
    return f"{marker(path)}\ndef add(a, b):\n{BUG}\n{filler}"


def is_fixed(scratch: Scratch, path: str) -> bool:
    return (scratch.repository / path).read_text() == source(path).replace(BUG, FIX)


@contextlib.contextmanager
def small_project(paths: Iterable[str] = MODULES) -> Iterator[Scratch]:
    with scratch_with((path, source(path)) for path in paths) as scratch:
        scratch.commit()
        yield scratch

"""A project of 100,000 files of 1 KB, ten of which hold a needle."""

import contextlib
import os
from collections.abc import Iterator

from project import source
from scratch import Scratch, scratch_with

FILE_COUNT = 100_000
NEEDLES = range(0, FILE_COUNT, 10_000)


def files() -> Iterator[tuple[str, str]]:
    for number in range(FILE_COUNT):
        path = f"package{number // 2500}/part{number // 50 % 50}/m{number}.py"
        needle = f"needle_{number} = True\n" if number in NEEDLES else ""
        yield path, source(path) + needle


@contextlib.contextmanager
def large_project() -> Iterator[Scratch]:
    with scratch_with(files()) as scratch:
        # Otherwise the kernel would be writing the new files out during the measurements.
        os.sync()
        yield scratch

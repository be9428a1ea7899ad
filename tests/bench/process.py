"""Starts a program under a deadline, and reads what Linux knows of its memory and CPU time."""

import contextlib
import ctypes
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sampling import DEADLINE_S
from scratch import Scratch


@dataclass(frozen=True)
class Command:
    arguments: list[str | Path]
    environment: dict[str, str] = field(default_factory=dict)

    def pinned_to(self, core: int) -> "Command":
        return Command(["taskset", "--cpu-list", str(core), *self.arguments], self.environment)


@dataclass(frozen=True)
class Process:
    child: subprocess.Popen[bytes]
    started: float


@contextlib.contextmanager
def start(command: Command, scratch: Scratch, *, piped: bool = False) -> Iterator[Process]:
    """Output goes to the scratch log, but for stdout if `piped`. Nothing outlives the block."""
    environment = scratch.environment | command.environment
    with scratch.log.open("wb") as log:
        started = time.monotonic()
        child = subprocess.Popen(
            command.arguments,
            cwd=scratch.repository,
            env=environment,
            stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
            stdout=subprocess.PIPE if piped else log,
            stderr=log,
            start_new_session=True,
        )
    # `Popen.wait` polls when it has a timeout, which would blur the time of the exit.
    watchdog = threading.Timer(DEADLINE_S, kill_group, [child.pid])
    watchdog.start()
    with child:
        try:
            yield Process(child, started)
        finally:
            watchdog.cancel()
            kill_group(child.pid)


def run(command: Command, scratch: Scratch) -> float:
    """Returns the time from start to exit."""
    with start(command, scratch) as process:
        process.child.wait()
        return time.monotonic() - process.started


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def status_bytes(pid: int, name: str) -> int:
    size = re.search(rf"{name}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(size[1]) * 1024 if size else 0


def resident_memory(pid: int) -> int:
    return status_bytes(pid, "VmRSS")


def peak_memory(pid: int) -> int:
    """The kernel's high-water marks of resident bytes, summed over a live process tree."""
    try:
        own = status_bytes(pid, "VmHWM")
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return own + sum(peak_memory(int(child)) for child in " ".join(lists).split())


def cpu_time(pid: int) -> float:
    """User and system seconds of all threads. /proc counts in ticks, which are too coarse."""
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime(clock.value)


def cpu_time_once_idle(pid: int) -> float:
    """Waits until the process has done next to nothing for a quarter of a second."""
    before = cpu_time(pid)
    while True:
        time.sleep(0.25)
        now = cpu_time(pid)
        if now - before < 0.001:
            return now
        before = now

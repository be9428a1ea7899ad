"""Times Cascade against a scripted model, and prints a Markdown table."""

import argparse
import socket
import sys
from collections.abc import Callable, Iterator

from groups import (
    cancel,
    fix,
    keystrokes,
    large_call,
    memory,
    overhead,
    rebase,
    resume,
    reuse,
    routing,
    search,
    shadow,
    store,
    stream,
    team,
    workers,
)
from report import Row, describe_machine, table
from sampling import MeasurementError

GROUPS: dict[str, Callable[[int], Iterator[Row]]] = {
    "overhead": overhead.measure,
    "fix": fix.measure,
    "team": team.measure,
    "workers": workers.measure,
    "routing": routing.measure,
    "cancel": cancel.measure,
    "typing": keystrokes.measure,
    "rebase": rebase.measure,
    "grep": search.measure,
    "shadow": shadow.measure,
    "reuse": reuse.measure,
    "stream": stream.measure,
    "large-call": large_call.measure,
    "store": store.measure,
    "resume": resume.measure,
    "memory": memory.measure,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    names = ", ".join(GROUPS)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{names} (default: all)")
    parser.add_argument("-n", "--runs", type=int, default=5, help="runs per figure (default: 5)")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.groups if name not in GROUPS]:
        parser.error(f"there is no group '{unknown[0]}'. Choose from {names}.")
    if arguments.runs < 1:
        parser.error("--runs must be at least 1.")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("error: the agents could reach the network from here. Run scripts/bench.")

    rows: list[Row] = []
    failed = False
    for name in arguments.groups or GROUPS:
        print(f"Measuring {name}", file=sys.stderr)
        try:
            rows.extend(GROUPS[name](arguments.runs))
        except (MeasurementError, BrokenPipeError) as error:
            print(f"error: {name} could not be measured: {error}", file=sys.stderr)
            failed = True
    print(f"\nMedians of {arguments.runs} on {describe_machine()}.\n\n{table(rows)}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

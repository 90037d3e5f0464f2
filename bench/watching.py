#!/usr/bin/env python3
"""Measures what `assay placement -- COMMAND` costs the program that it watches.

The program keeps every CPU busy for a fixed time, so whatever assay uses is taken from it. Its rate
is the CPU time that it got for each second of the whole command, assay's start and report included.
Needs the build of `./dev test`. Exits 0 if the target is met, and 1 on a miss.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from table import Table, at_most
from turns import take_turns

HERE = Path(__file__).resolve().parent


def rate_of(command: list[str]) -> float:
    """The program's CPU seconds for each second that the command takes."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return sum(map(float, done.stdout.split())) / (time.perf_counter() - start)


def main() -> int:
    """Races each kind of program against itself, watched, and returns the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build/test", help="the build")
    parser.add_argument("--seconds", type=float, default=6, help="of each run (6)")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each contender gets (5)")
    arguments = parser.parse_args()
    spin = [str(arguments.build / "testing/spin"), "wall", str(arguments.seconds)]
    watch = [str(arguments.build / "bin/assay"), "placement", "--"]
    ranks = ["mpiexec.hydra", "-bind-to", "hwthread", "-n", str(len(os.sched_getaffinity(0)))]
    table = Table()
    table.begin("watching", f"a program that runs for {arguments.seconds:g} s")
    for title, launcher, program in (
        ("a thread on each CPU", [], spin),
        ("the same, and 1,000 threads that sleep", [], [*spin, "1000"]),
        ("a rank on each CPU", ranks, spin),
    ):
        rates = take_turns(
            {
                "watched": partial(rate_of, [*launcher, *watch, *program]),
                "alone": partial(rate_of, [*launcher, *program]),
            },
            arguments.rounds,
        )
        pairs = zip(rates.rounds["watched"], rates.rounds["alone"], strict=True)
        rounds = " ".join(f"{100 * (alone / watched - 1):.2f}" for watched, alone in pairs)
        cost = 100 * (rates.ratio("alone", "watched") - 1)
        table.row(title, cost, "%", at_most(1), f"rounds: {rounds}")
    return table.summarise()


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Puts stuck bits and aliased ranges at seeded random places, and counts those that assay finds.

A fault counts as found only if the report also gives its place. The faults come from
tests/doubles/bad_memory.cpp, which `./dev test` builds. Exits 1 if one is missed.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from programs import Assay, Json
from table import Table, at_least, at_most

BUILD = Path(__file__).resolve().parent.parent / "build/test"
PAGE = 4096
MIB = 1 << 20
GUARD_BYTES = 2 * PAGE
LARGEST_ALIAS = MIB


@dataclass(frozen=True)
class Work:
    """A command, and its buffers of at least 1 MiB."""

    words: str
    buffers: int
    buffer_bytes: int  # of data, in the smallest of them
    buffer_limit: int = 1 << 40


MEMTEST = Work("memtest --memory 16MiB", 4, 4 * MIB - GUARD_BYTES, buffer_limit=4 * MIB)
WORKS = {
    "memtest": MEMTEST,
    "copy": Work("memory --op copy --sizes 4MiB --iters 2 --warmup 0", 2, 4 * MIB),
    "pipeline": Work(f"pipeline --n {MIB} --iters 2 --warmup 0", 5, 4 * MIB),
    # A, B and C share half of the buffer limit. The ring's first two sets of them are full.
    "burn": Work("burn --n 64 --memory 48MiB --threads 2 --iters 2", 6, 4 * MIB, 24 * MIB),
}

Run = Callable[[Work, str, int], Json]


def stuck_bit_is_found(run: Run, random: Random) -> bool:
    """One bit that is always 0 or always 1."""
    buffer = random.randrange(MEMTEST.buffers)
    offset = random.randrange(0, MEMTEST.buffer_bytes, 4)
    bit, value = random.randrange(32), random.randrange(2)
    result = run(MEMTEST, f"stuck {buffer} {offset} {bit} {value}", random.getrandbits(32))
    word = result.get("mismatch", {})
    return (
        result["status"] == "fail"
        and word.get("offset_bytes") == buffer * MEMTEST.buffer_bytes + offset
        and int(word["xor_bits"], 16) == 1 << bit
        and "aliased_offsets_bytes" not in word
    )


def alias_is_found(run: Run, work: Work, random: Random) -> bool:
    """Two ranges of 4 KiB to 1 MiB: half of the time in one buffer, and else in any two."""
    size = PAGE << random.randrange((LARGEST_ALIAS // PAGE).bit_length())
    one = random.randrange(work.buffers)
    other = random.choice([one, random.randrange(work.buffers)])
    starts = range(0, work.buffer_bytes - size - PAGE, PAGE)
    first = random.choice(starts)
    second = random.choice([at for at in starts if one != other or abs(at - first) >= size])
    result = run(work, f"alias {one} {first} {other} {second} {size}", random.getrandbits(32))
    offsets = result.get("mismatch", {}).get("aliased_offsets_bytes", [])
    return (
        result["status"] == "fail"
        and len(offsets) == 2
        and (one != other or offsets[1] - offsets[0] == abs(second - first))
    )


def main() -> int:
    """Runs the campaign, and returns the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BUILD, help="the folder of `./dev test`")
    parser.add_argument("--trials", type=int, default=1000, help="faults in each row (1000)")
    parser.add_argument("--seed", type=int, default=0, help="for their places (0)")
    arguments = parser.parse_args()
    build, trials = arguments.build.resolve(), arguments.trials
    double = build / "testing/bad-memory"
    if not (double / "cpu.so").exists():
        parser.error(f"there is no {double / 'cpu.so'}; run ./dev test")
    if trials < 1:
        parser.error("--trials takes at least 1")

    def run(work: Work, fault: str, seed: int) -> Json:
        variables = {
            "ASSAY_PLUGIN_PATH": str(double),
            "ASSAY_MEMORY_FAULT": fault,
            "ASSAY_BUFFER_LIMIT": str(work.buffer_limit),
        }
        report = Assay(build / "bin/assay", ("--seed", str(seed)), variables).report(work.words)
        result: Json = report["results"][0]
        return result

    random = Random(arguments.seed)
    table = Table()
    table.begin("found", f"of {trials} faults")
    found = sum(stuck_bit_is_found(run, random) for _ in range(trials))
    table.row("stuck bits, memtest", found, "", at_least(trials))
    for name, work in WORKS.items():
        found = sum(alias_is_found(run, work, random) for _ in range(trials))
        table.row(f"aliased ranges, {name}", found, "", at_least(trials))
    healthy = -(-trials // 10)
    table.begin("false alarms", f"in {healthy} runs without a fault")
    for name, work in WORKS.items():
        alarms = sum(not run(work, "", random.getrandbits(32))["verified"] for _ in range(healthy))
        table.row(name, alarms, "", at_most(0))
    return table.summarise()


if __name__ == "__main__":
    sys.exit(main())

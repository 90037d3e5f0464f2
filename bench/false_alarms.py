#!/usr/bin/env python3
"""Multiplies odd shapes in every type on healthy engines, and counts the results called wrong.

Exits 1 if there is one, and 3 if nothing could be multiplied.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path
from random import Random

from programs import Json
from table import Table, at_most

BUILT = Path(__file__).resolve().parent.parent / "build/test/bin/assay"
SHAPES_IN_A_RUN = 20
MOST_OPERATIONS = 1 << 23


def shape(random: Random, most_operations: int) -> str:
    """Sides from 1 up, evenly spread in their logarithms. Long sums round the most."""
    while True:
        m, n, k = (int(2 ** random.uniform(0, power)) for power in (12, 12, 16))
        if m * n * k <= most_operations:
            return f"{m}x{n}x{k}"


def results(assay: Path, options: str, random: Random, most_operations: int) -> list[Json]:
    """Those of one run that were not declined."""
    sizes = ",".join(shape(random, most_operations) for _ in range(SHAPES_IN_A_RUN))
    words = f"gemm --dtype all --sizes {sizes} --iters 2 --warmup 0 --json - {options}"
    command = [str(assay), *words.split(), "--seed", str(random.getrandbits(32))]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    found = json.loads(done.stdout)["results"] if done.stdout else []
    return [result for result in found if result["status"] != "unsupported"]


def main() -> int:
    """Prints a row for each engine."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("engines", nargs="+", metavar="OPTIONS", help="such as '--device cpu --engine onednn'")
    add("--assay", type=Path, default=BUILT)
    add("--products", type=int, default=10_000, help="at least so many for each engine")
    add("--operations", type=int, default=MOST_OPERATIONS, help="the most that m n k may be")
    arguments = parser.parse_args()
    table = Table()
    table.begin("false alarms", "products of healthy engines that are not verified")
    for options in arguments.engines:
        random = Random(1)
        products: list[Json] = []
        while len(products) < arguments.products:
            more = results(arguments.assay, options, random, arguments.operations)
            if not more:
                table.fail(f"nothing was multiplied with {options}")
                break
            products += more
        wrong = [result for result in products if not result["verified"]]
        for result in wrong[:10]:
            print(result["params"], result["reason"])
        table.row(options[-45:], len(wrong), "", at_most(0), f"of {len(products)}")
    return table.summarise()


if __name__ == "__main__":
    sys.exit(main())

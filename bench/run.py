#!/usr/bin/env python3
"""Measures assay on the CPU side by side with its peers, and holds each figure to its target.

Exits 0 if every target that was measured is met, 1 on a miss, 2 on bad arguments and 3 if nothing
could be measured.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

import burns
import footprint
import health_records
import language_models
import matrices
import memory_tests
import streams
from programs import Assay, BrokenError
from setting import SWEEP, TYPES, Setting
from table import Table

BUILD = Path(__file__).resolve().parent.parent / "build"
SECTIONS: dict[str, Callable[[Setting], None]] = {
    section.__name__: section
    for section in (
        footprint.startup,
        footprint.peak,
        health_records.health,
        streams.memory,
        streams.pipeline,
        memory_tests.memtest,
        matrices.honesty,
        matrices.pytorch,
        matrices.overhead,
        language_models.counts,
        language_models.estimates,
        language_models.large,
        burns.burn,
        burns.flips,
        burns.stopping,
        burns.soak,
    )
}


def positive(text: str) -> int:
    """A whole number above zero."""
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number above zero")
    return int(text)


def parse() -> argparse.Namespace:
    """The command line."""
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="sections:\n" + "\n".join(f"  {n:<11}{s.__doc__}" for n, s in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    built = BUILD / "release/bin/assay"
    add("sections", nargs="*", metavar="SECTION", help="what to run (all but soak)")
    add("--assay", type=Path, default=built, help="the program (the one that ./dev builds)")
    add("--dtype", type=lambda text: text.split(","), default=TYPES, help="a list of types (all)")
    add(
        "--sizes",
        type=lambda text: sorted(map(positive, text.split(","))),
        default=SWEEP,
        help="a list of sizes for pytorch (the sweep)",
    )
    add("--rounds", type=positive, default=5, help="turns that each contender gets (5)")
    add("--longest", type=float, default=60, help="most seconds for one product (60)")
    add("--budget", type=float, default=1, help="seconds for the rounds of a size in pytorch (1)")
    add("--soak", type=positive, default=600, help="seconds that soak burns each type (600)")
    add(
        "--torch-python",
        default=os.environ.get("TORCH_PYTHON", "python3"),
        help="a Python that has PyTorch ($TORCH_PYTHON, or python3)",
    )
    add("--mkl", default=os.environ.get("MKL_LIBRARY"), help="libmkl_rt.so ($MKL_LIBRARY)")
    add("--onednn", help="a libdnnl.so to run besides the system's")
    add("--gguf", help="a folder with files such as gpt2-fp32.gguf, for llama.cpp")
    arguments = parser.parse_args()
    for given, known in ((arguments.sections, SECTIONS), (arguments.dtype, TYPES)):
        for unknown in set(given).difference(known):
            parser.error(f"{unknown!r} is none of {', '.join(known)}")
    if not os.access(arguments.assay, os.X_OK):
        parser.error(f"there is no program {arguments.assay}; run ./dev build")
    return arguments


def main() -> int:
    """Runs the sections, and returns the exit code."""
    arguments = parse()
    assay = Assay(arguments.assay.resolve())
    info = assay.report("info")
    (cpu,) = info["devices"]
    print(f"{cpu['name']}, {cpu['threads']} threads, {', '.join(cpu['instruction_sets'])}")
    print(", ".join(" ".join(library) for library in info["hosts"][0]["libraries"].items()))
    table = Table()
    setting = Setting(
        assay=assay,
        native_library=BUILD / "test/testing/native_turns.so",
        threads=cpu["threads"],
        instruction_sets=cpu["instruction_sets"],
        table=table,
        types=list(arguments.dtype),
        sizes=list(arguments.sizes),
        rounds=arguments.rounds,
        longest_seconds=arguments.longest,
        size_seconds=arguments.budget,
        soak_seconds=arguments.soak,
        torch_python=arguments.torch_python,
        mkl=arguments.mkl,
        onednn=arguments.onednn,
        gguf=arguments.gguf,
    )
    for name in arguments.sections or [name for name in SECTIONS if name != "soak"]:
        table.begin(name, SECTIONS[name].__doc__ or "")
        try:
            with setting.unless_absent("the rest"):
                SECTIONS[name](setting)
        except BrokenError as error:
            table.fail(str(error))
    return table.summarise()


if __name__ == "__main__":
    sys.exit(main())

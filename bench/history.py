#!/usr/bin/env python3
"""`assay history` on simulated nights, and `compare` and `fleet` on real runs of one machine.

The simulated rates are drawn at random, so they say nothing about any hardware.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from programs import Json
from table import Table, at_least, at_most

from fleet import bad_hosts, cost, describe_machine, report

NIGHTS, CHANGED_HOSTS = 30, 200

# The share of the usual rate that a host reaches on a night, in one work.
Course = Callable[[int, str], float]


def utc(seconds: float) -> str:
    """As a report has it."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def write_nights(
    assay: Path, folder: Path, courses: list[Course], nights: int, gpus: int = 0
) -> None:
    """One file for each host and night, up to last night."""
    shutil.rmtree(folder)
    folder.mkdir()
    for night in range(nights):
        machine = describe_machine(assay) | {"started": utc(time.time() - 86400 * (nights - night))}
        for index, course in enumerate(courses):
            text = report(machine, f"n{index}", gpus, functools.partial(course, night))
            (folder / f"n{index}-{night}.json").write_text(text, encoding="utf-8")


def fallen_hosts(assay: Path, folder: Path) -> dict[str, str]:
    """The finding of each host that has one."""
    out = subprocess.check_output([str(assay), "history", str(folder), "--json", "-"])
    return {each["host"]: each["code"] for each in json.loads(out)["findings"]}


def course_of(draw: random.Random, kind: str, noise: float) -> Course:
    """Only one work of the host's five changes. A step is on any night but the first or last 3."""
    step = draw.randrange(3, NIGHTS - 2)

    def loss(night: int) -> float:
        return {"step": night >= step, "decline": night / (NIGHTS - 1), "steady": 0}[kind] / 10

    return lambda night, work: draw.gauss(1, noise) * (1 - loss(night) * (work == "fp32"))


def detection(arguments: argparse.Namespace, table: Table, folder: Path) -> None:
    """Each result has its own normal noise."""
    draw = random.Random(0)
    for noise in (0.01, 0.02):
        for kind in ("step", "decline"):
            courses = [course_of(draw, kind, noise) for _ in range(CHANGED_HOSTS)]
            write_nights(arguments.assay, folder, courses, NIGHTS)
            codes = list(fallen_hosts(arguments.assay, folder).values())
            detail = f"of {CHANGED_HOSTS} hosts; {codes.count('rate-' + kind)} called a {kind}"
            share = 100 * len(codes) / CHANGED_HOSTS
            table.row(f"{noise:.0%} noise: {kind} found", share, "%", at_least(95), detail)
    alarms = 0
    for _ in range(arguments.thousands):
        write_nights(arguments.assay, folder, [course_of(draw, "steady", 0.02)] * 1000, NIGHTS)
        alarms += len(fallen_hosts(arguments.assay, folder))
    detail = f"{alarms} of {1000 * arguments.thousands} hosts"
    rate = alarms / arguments.thousands
    table.row("2% noise: false alarms in 1,000 hosts", rate, "", at_most(0.99), detail)


def scale(arguments: argparse.Namespace, table: Table, folder: Path) -> None:
    """Each run writes the HTML page too."""
    course = course_of(random.Random(0), "steady", 0.02)
    for hosts, nights, gpus in ((30, 100, 0), (300, 100, 0), (1, 400, 8), (1, 4000, 8),
                                (300, 100, 8)):  # fmt: skip
        write_nights(arguments.assay, folder, [course] * hosts, nights, gpus)
        for name in ("history", "fleet"):
            command = [str(arguments.assay), name, str(folder), "--html", str(folder / ".html")]
            seconds, mib = sorted(cost(command) for _ in range(3))[1]
            what = f"{name}: {hosts} x {nights} reports" + (f" of {gpus} GPUs" if gpus else "")
            table.row(what, seconds, " s", at_most(10), "median of 3")
            table.row(what, mib, " MiB", at_most(1024))


def at_speed(run: Json, speed: float) -> Json:
    """The same run with lower rates."""
    results = [each | {"rate": each["rate"] | {"value": speed * each["rate"]["value"]}}
               for each in run["results"]]  # fmt: skip
    return run | {"results": results}


def noise(arguments: argparse.Namespace, table: Table, folder: Path) -> None:
    """The runs must be of one healthy machine."""
    files = sorted(arguments.runs.glob("*.json"))
    runs = [json.loads(file.read_text(encoding="utf-8")) for file in files]

    def fails(older: Path, newer: Path) -> bool:
        command = [str(arguments.assay), "compare", str(older), str(newer)]
        return subprocess.run(command, capture_output=True, check=False).returncode == 1

    pairs = list(itertools.permutations(files, 2))
    failed = sum(itertools.starmap(fails, pairs))
    table.row("pairs that fail", failed, "", at_most(0), f"of {len(pairs)}")
    passed = 0
    for file, run in zip(files, runs, strict=True):
        (folder / ".half").write_text(json.dumps(at_speed(run, 0.5)), encoding="utf-8")
        passed += not fails(file, folder / ".half")
    table.row("runs that pass at half their rates", passed, "", at_most(0), f"of {len(runs)}")
    for index, run in enumerate(runs):
        text = json.dumps(run).replace(json.dumps(run["hosts"][0]["name"]), f'"n{index}"')
        (folder / f"n{index}.json").write_text(text, encoding="utf-8")
    bad = len(bad_hosts(arguments.assay, folder))
    table.row("bad hosts, with each run as a host", bad, "", at_most(0), f"of {len(runs)}")


def main() -> int:
    """Exits 1 on a miss."""
    sections = {
        "trends": (detection, "a loss of 10% in 30 nights, at once or gradually"),
        "scale": (scale, "time and memory for up to 30,000 reports"),
        "noise": (noise, "real runs of one healthy machine"),
    }
    root = Path(__file__).resolve().parent.parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assay", type=Path, default=root / "build/release/bin/assay")
    parser.add_argument("--only", choices=sections)
    parser.add_argument("--runs", type=Path, default=root / "tests/reports/one-machine")
    parser.add_argument("--thousands", type=int, default=5, help="of steady hosts")
    arguments = parser.parse_args()
    table = Table()
    for name in [arguments.only] if arguments.only else sections:
        section, about = sections[name]
        table.begin(name, about)
        with tempfile.TemporaryDirectory() as folder:
            section(arguments, table, Path(folder))
    return table.summarise()


if __name__ == "__main__":
    sys.exit(main())

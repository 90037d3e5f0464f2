#!/usr/bin/env python3
"""Holds assay under MPI against plain MPI programs and fi_pingpong, and times large simulated jobs.

Needs the build of `./dev test`. Exits 0 if every target that was measured is met, 1 on a miss and
3 if nothing could be measured.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from programs import BrokenError, last_line
from table import Table, at_least, at_most
from turns import take_turns

HERE = Path(__file__).resolve().parent
LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "core", "-np", "2"],
    "mpich": ["mpiexec.hydra", "-bind-to", "core", "-np", "2"],
}
# Bytes, with the round trips in one of the plain program's batches.
MESSAGES = {8: 10_000, 4 << 20: 10}
# Likewise in all of fi_pingpong's run. It times its connection too, so it needs a long one.
FABRIC_MESSAGES = {8: 40_000, 4 << 20: 400}


def output_of(command: list[str]) -> str:
    """Of a command that has to succeed."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BrokenError(
            f"`{' '.join(command)}` exited {done.returncode}: {last_line(done.stderr)}"
        )
    return done.stdout


def seconds_of(command: list[str]) -> float:
    """From its start to its end."""
    start = time.perf_counter()
    output_of(command)
    return time.perf_counter() - start


def link_rate(assay: list[str], size: int) -> float:
    """Of assay's ping-pong."""
    report = json.loads(output_of([*assay, "link", "--sizes", str(size), "--json", "-"]))
    return float(report["results"][0]["rate"]["value"])


def plain_rate(plain: list[str], size: int) -> float:
    """Of the plain one."""
    return size / float(output_of([*plain, str(size), str(MESSAGES[size])]))


def against_mpi(table: Table, name: str, build: Path, rounds: int) -> None:
    """Start-up and ping-pong under one launcher."""
    table.begin(name, "two ranks, against plain MPI programs")
    if shutil.which(f"mpicc.{name}") is None:
        table.skip(name, f"mpicc.{name} is not on PATH")
        return
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/ping_pong"
        output_of([f"mpicc.{name}", "-O2", str(HERE / "ping_pong.c"), "-o", program])
        plain = [*LAUNCHERS[name], program]
        assay = [*LAUNCHERS[name], str(build / "bin/assay")]
        probe = [*assay, "placement", "--affinity-only"]
        times = take_turns(
            {"assay": partial(seconds_of, probe), "empty": partial(seconds_of, plain)}, rounds
        )
        extra = times.of("assay") - times.of("empty")
        table.row(
            "--affinity-only over an empty program",
            extra,
            " s",
            at_most(0.2),
            f"empty {times.of('empty'):.3f} s",
        )
        for size in MESSAGES:
            rates = take_turns(
                {
                    "assay": partial(link_rate, assay, size),
                    "plain": partial(plain_rate, plain, size),
                },
                rounds,
            )
            one_way = ", ".join(
                f"{who} {1e6 * size / rates.of(who):.3g} us" for who in rates.rounds
            )
            table.row(
                f"link over plain, {size} bytes",
                rates.ratio("assay", "plain"),
                "x",
                at_least(0.95),
                one_way,
            )


def fabric_rate(assay: list[str], size: int) -> float:
    """Of assay's ping-pong through libfabric."""
    command = [*assay, "link", "--via", "fabric", "--sizes", str(size), "--json", "-"]
    results = json.loads(output_of(command))["results"]
    return next(float(r["rate"]["value"]) for r in results if r["params"]["op"] == "ping-pong")


def fi_pingpong_rate(size: int) -> float:
    """Between the first two CPUs, as assay's ranks are."""
    common = ["fi_pingpong", "-e", "rdm", "-S", str(size), "-I", str(FABRIC_MESSAGES[size])]
    first, second = (["taskset", "-c", str(cpu)] for cpu in sorted(os.sched_getaffinity(0))[:2])
    with subprocess.Popen([*first, *common], stdout=subprocess.DEVNULL) as server:
        try:
            time.sleep(0.6)
            microseconds = output_of([*second, *common, "127.0.0.1"]).split()[-2]
        finally:
            server.kill()
    return size / (1e-6 * float(microseconds))


def against_fi_pingpong(table: Table, build: Path, rounds: int) -> None:
    """Both use reliable endpoints of the tcp provider, on the loopback interface."""
    table.begin("fabric", "two ranks, against fi_pingpong")
    if shutil.which("fi_pingpong") is None:
        table.skip("fabric", "fi_pingpong is not on PATH")
        return
    os.environ.update(FI_PROVIDER="tcp", FI_TCP_IFACE="lo")
    assay = [*LAUNCHERS["openmpi"], str(build / "bin/assay")]
    for size in FABRIC_MESSAGES:
        contenders = {
            "assay": partial(fabric_rate, assay, size),
            "fi_pingpong": partial(fi_pingpong_rate, size),
        }
        rates = take_turns(contenders, rounds)
        table.row(
            f"link over fi_pingpong, {size} bytes",
            rates.ratio("assay", "fi_pingpong"),
            "x",
            at_least(0.95),
            ", ".join(f"{who} {1e6 * size / rates.of(who):.4g} us" for who in rates.rounds),
        )


def simulated_links(table: Table, build: Path) -> None:
    """How the default `link` grows, on hosts of 128 CPUs of which one is slow."""
    table.begin("links", "the default link test on simulated hosts")
    program = build / "testing/simulate_ranks"
    if not program.exists():
        table.skip("links", f"there is no {program}; run ./dev test")
        return
    with tempfile.NamedTemporaryFile() as report:
        for hosts in (64, 512, 4096):
            with Path(report.name).open("wb") as file:
                command = [str(program), "links", str(hosts)]
                done = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, check=True)
            table.row(f"{hosts} hosts: rounds", int(done.stderr), "")
            size = Path(report.name).stat().st_size / 2**20
            table.row(f"{hosts} hosts: report", size, " MiB", at_most(64))
        seconds = seconds_of([str(program), "judge", report.name])
        table.row("4096 hosts: read, judged and printed", seconds, " s", at_most(10))


def simulated(table: Table, build: Path) -> None:
    """Rank 0's work for 10,000 ranks, with and without making and packing the others' reports."""
    table.begin("simulated", "gathering, diagnosing and printing 10,000 badly bound ranks")
    program = build / "testing/simulate_ranks"
    if not program.exists():
        table.skip("simulated", f"there is no {program}; run ./dev test")
        return
    for per_host in (1, 8, 64):
        start = time.perf_counter()
        command = [str(program), "10000", str(per_host)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stdout is not None
            assert process.stderr is not None
            lines, said = process.stdout.read().count(b"\n"), process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            raise BrokenError(f"{program} failed")
        table.row(f"{per_host} a host: time", seconds, " s", at_most(2))
        table.row(f"{per_host} a host: rank 0's part", seconds - float(said), " s", at_most(2))
        table.row(f"{per_host} a host: memory", usage.ru_maxrss / 1024, " MiB", at_most(500))
        table.row(f"{per_host} a host: output", lines, " lines", at_most(100))


def main() -> int:
    """Runs the sections, and returns the exit code."""
    sections = [*LAUNCHERS, "fabric", "links", "simulated"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sections, help="one section (all)")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build/test", help="the build")
    parser.add_argument("--rounds", type=int, default=7, help="turns that each contender gets (7)")
    arguments = parser.parse_args()
    table = Table()
    for name in [arguments.only] if arguments.only else sections:
        try:
            if name in LAUNCHERS:
                against_mpi(table, name, arguments.build, max(arguments.rounds, 1))
            elif name == "fabric":
                against_fi_pingpong(table, arguments.build, max(arguments.rounds, 1))
            elif name == "links":
                simulated_links(table, arguments.build)
            else:
                simulated(table, arguments.build)
        except BrokenError as error:
            table.fail(str(error))
    return table.summarise()


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""`assay fleet` on simulated hosts: what it finds, and what it costs.

The hosts' rates are drawn at random, so they say nothing about any hardware. Each report has the
fields and the size of a real quick check's.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from programs import BrokenError, Json
from table import Table, at_most

NOISE = 0.02
HOSTS, SLOW_HOSTS, FLEETS = 1000, 10, 10
CPU_WORK = ("fp64", "fp32", "copy", "fill", "triad")
GPU_WORK = (*CPU_WORK, "fp16", "bf16")
TIMINGS = ("case_seconds", "exact_pass_seconds", "total_seconds", "verification_seconds")

# The share of the usual rate that a host reaches in one work.
Speed = Callable[[str], float]


def in_order(values: Json) -> Json:
    """As assay writes its maps."""
    return dict(sorted(values.items()))


def result(host: str, device: str, work: str, speed: float) -> Json:
    """One verified result."""
    is_gemm = work.endswith(("64", "32", "16"))
    params: Json = {"op": work, "bytes": 1 << 30}
    if is_gemm:
        params = {"op": "matmul", "dtype": work, "m": 4096, "n": 4096, "k": 4096}
    usual = {"fp64": 9e10, "fp32": 1.8e11}.get(work, 3.6e11) if is_gemm else 4e10
    seconds = (2 * 4096**3 if is_gemm else 1 << 30) / (usual * speed)
    metrics: Json = {name: seconds * (i + 2) for i, name in enumerate(TIMINGS)}
    for engine in ("native", "blas", "onednn") if is_gemm else ():
        metrics |= {f"trial_rate.{engine}": usual * speed, f"trial_kernel.{engine}": "simulated"}
    return {
        "check": "gemm" if is_gemm else "memory",
        "host": host,
        "rank": 0,
        "device": device,
        "engine": "native",
        "params": in_order(params | {"threads": 2}),
        "status": "pass",
        "verified": True,
        "kernel": "simulated",
        **({"accumulator": work} if is_gemm else {"level": "memory"}),
        "seconds": {"median": seconds, "min": seconds * 0.98, "max": seconds * 1.03, "samples": 10},
        "rate": {"value": usual * speed, "unit": "flop/s" if is_gemm else "B/s"},
        "ceiling": {"value": usual * 1.15, "source": "measured"},
        "metrics": in_order(metrics | {"iterations": 10, "spread": 0.012, "cpu_over_wall": 1.99}),
    }


@functools.cache
def describe_machine(assay: Path) -> Json:
    """The report of `assay info`."""
    info = [str(assay), "info", "--device", "cpu", "--json", "-"]
    machine: Json = json.loads(subprocess.run(info, capture_output=True, check=True).stdout)
    return machine


def report(machine: Json, host: str, gpus: int, speed: Speed) -> str:
    """This machine's description under another name, with simulated results."""
    devices = [machine["devices"][0] | {"host": host}]
    results = [result(host, "cpu", work, speed(work)) for work in CPU_WORK]
    for gpu in (f"cuda:{index}" for index in range(gpus)):
        devices.append({"host": host, "id": gpu, "backend": "cuda", "name": "GPU", "gpu": True})
        results += [result(host, gpu, work, speed(work)) for work in GPU_WORK]
    own = {
        "measuring": True,
        "hosts": [machine["hosts"][0] | {"name": host}],
        "ranks": [machine["ranks"][0] | {"host": host}],
        "devices": devices,
        "results": results,
    }
    return json.dumps(machine | own, indent=1)


def write_fleet(assay: Path, folder: Path, speeds: list[Speed], gpus: int = 0) -> None:
    """One file for each host."""
    machine = describe_machine(assay)
    folder.mkdir(exist_ok=True)
    for index, speed in enumerate(speeds):
        text = report(machine, f"n{index}", gpus, speed)
        (folder / f"n{index}.json").write_text(text, encoding="utf-8")


def host_speed(draw: random.Random, slow_work: tuple[str, ...], *, shared: bool) -> Speed:
    """With `shared`, all of a host's results have the same noise."""
    own = draw.gauss(1, NOISE)
    return lambda work: (own if shared else draw.gauss(1, NOISE)) * (1 - 0.1 * (work in slow_work))


def bad_hosts(assay: Path, folder: Path) -> set[str]:
    """What `--bad-hosts` prints."""
    command = [str(assay), "fleet", str(folder), "--bad-hosts"]
    line = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return set(line.strip().split(",")) - {""}


def detection(assay: Path, table: Table, folder: Path) -> None:
    """Only the first case has targets: in the others, a slow host is one draw, 5 deviations out."""
    cases = {
        "all work slow": (CPU_WORK, False),
        "only GEMM slow": (CPU_WORK[:2], False),
        "one result slow": (CPU_WORK[:1], False),
        "all slow, one noise a host": (CPU_WORK, True),
    }
    slow = {f"n{index}" for index in range(SLOW_HOSTS)}
    for name, (slow_work, shared) in cases.items():
        missed, alarms = 0, []
        for seed in range(FLEETS):
            draw = random.Random(seed)
            works = [slow_work if index < SLOW_HOSTS else () for index in range(HOSTS)]
            write_fleet(assay, folder, [host_speed(draw, each, shared=shared) for each in works])
            found = bad_hosts(assay, folder)
            missed += len(slow - found)
            alarms.append(len(found - slow))
        judged = name == "all work slow"
        detail = f"of {FLEETS * SLOW_HOSTS} in {FLEETS} fleets of {HOSTS}"
        table.row(f"{name}: missed", missed, "", at_most(0) if judged else None, detail)
        most = at_most(1) if judged else None
        table.row(f"{name}: false alarms", max(alarms), "", most, f"at most; {sum(alarms)} in all")


def groups(assay: Path, table: Table, folder: Path) -> None:
    """Hosts that differ by chance must not be taken for two groups."""
    draw = random.Random(0)

    def speeds(share: float, noise: float) -> Speed:
        own = share * draw.gauss(1, noise)
        return lambda _: own * draw.gauss(1, NOISE / 2)

    for slow in (10, 20, 30):
        wrong = 0
        for _ in range(FLEETS):
            write_fleet(assay, folder, [speeds(0.8 if i < slow else 1, NOISE) for i in range(40)])
            wrong += len(bad_hosts(assay, folder) ^ {f"n{index}" for index in range(slow)})
        detail = f"of {40 * FLEETS} in {FLEETS} fleets"
        table.row(f"{slow} of 40 slow: hosts judged wrongly", wrong, "", at_most(1), detail)
    for count in (6, 12, 40):
        for noise in (NOISE, 0.05):
            shutil.rmtree(folder)
            split = 0
            for _ in range(100):
                write_fleet(assay, folder, [speeds(1, noise) for _ in range(count)])
                command = [str(assay), "fleet", str(folder), "--quiet"]
                split += b"slow-group" in subprocess.check_output(command)
            table.row(
                f"{count} healthy, {noise:.0%} apart: false groups", split, "", None, "of 100"
            )


def cost(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak of resident MiB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, code, usage = os.wait4(process.pid, 0)
    if code != 0:
        raise BrokenError(f"`{' '.join(command)}` exited {os.waitstatus_to_exitcode(code)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def scale(assay: Path, table: Table, folder: Path) -> None:
    """Each run writes the HTML page too."""
    draw = random.Random(0)
    page = folder / "fleet.html"
    for count, gpus in ((5000, 8), (10_000, 8), (2500, 0), (5000, 0), (10_000, 0)):
        reports = folder / f"{count}"
        works = [() if index % 100 else GPU_WORK for index in range(count)]
        write_fleet(assay, reports, [host_speed(draw, each, shared=False) for each in works], gpus)
        seconds, mib = cost([str(assay), "fleet", str(reports), "--html", str(page)])
        size = f"{(reports / 'n0.json').stat().st_size / 1000:.1f} kB each"
        shutil.rmtree(reports)
        what = f"{count} reports" + (f" of {gpus} GPUs" if gpus else "")
        table.row(what, seconds, " s", at_most(5), size)
        table.row(what, mib, " MiB", at_most(500))
    if shutil.which("chromium") is None:
        table.skip("their page", "chromium is not on PATH")
        return
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
    browser += [f"--user-data-dir={folder}/profile", f"--screenshot={folder}/page.png"]
    seconds = min(cost([*browser, page.as_uri()])[0] for _ in range(3))
    detail = f"{page.stat().st_size / 1000:.0f} kB; best of 3, with the browser's start"
    table.row("their page, drawn", seconds, " s", at_most(2), detail)


def main() -> int:
    """Exits 1 on a miss."""
    sections = {
        "outliers": (detection, "hosts that are 10% slow among 1,000 with 2% noise"),
        "groups": (groups, "fleets in which many hosts are 20% slow, or none is"),
        "scale": (scale, "time and memory for up to 10,000 reports"),
    }
    built = Path(__file__).resolve().parent.parent / "build/release/bin/assay"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assay", type=Path, default=built)
    parser.add_argument("--only", choices=sections)
    arguments = parser.parse_args()
    table = Table()
    for name in [arguments.only] if arguments.only else sections:
        section, about = sections[name]
        table.begin(name, about)
        with tempfile.TemporaryDirectory() as folder:
            section(arguments.assay, table, Path(folder))
    return table.summarise()


if __name__ == "__main__":
    sys.exit(main())

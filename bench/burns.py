"""What `assay burn` costs, what it finds, and how it stops."""

from __future__ import annotations

import json
import signal
import subprocess
import time
from functools import partial

import turns
from programs import BrokenError
from setting import Setting
from table import at_least, at_most

FLIPS = 1000


def burn(setting: Setting) -> None:
    """the verified burn's rate as a share of gemm's, in Gop/s"""

    def sustained(dtype: str, n: int) -> float:
        seconds = 6 if dtype in ("c64", "c128") else 2
        words = f"burn --dtype {dtype} --n {n} --duration {seconds} --report 0"
        result = setting.assay.result(words)
        return float(result["metrics"]["sustained_rate"])

    for dtype in setting.types:
        contenders: dict[str, turns.Contender] = {
            "burn": partial(sustained, dtype, 2048),
            "gemm": partial(setting.assay.rate, f"gemm --dtype {dtype} --sizes 2048"),
        }
        rates = turns.take_turns(contenders, setting.rounds)
        share = 100 * rates.ratio("burn", "gemm")
        setting.table.row(f"{dtype} 2048", share, "%", at_least(97), str(rates))


def flips(setting: Setting) -> None:
    """single-bit flips found, at random positions and iterations"""
    for dtype in setting.types:
        words = f"burn --dtype {dtype} --n 96 --iters {5 * FLIPS} --inject bitflip --report 0"
        (result,) = setting.assay.report(words)["results"]
        made, found = (result["metrics"][name] for name in ("injected_faults", "errors"))
        if made < FLIPS or found > made:
            raise BrokenError(f"{dtype}: {found} errors from {made} flips, where {FLIPS} are due")
        setting.table.row(dtype, 100 * found / made, "%", at_least(100), f"{found} of {made}")


def soak(setting: Setting) -> None:
    """false alarms in a long burn of each type"""
    for dtype in setting.types:
        words = f"burn --dtype {dtype} --duration {setting.soak_seconds:g} --report 0"
        report = setting.assay.report(words)
        metrics = report["results"][0]["metrics"]
        if not metrics.get("verified_iterations"):
            raise BrokenError(f"`assay {words}` verified no iteration")
        alarms = sum(finding["severity"] == "fail" for finding in report["findings"])
        detail = (
            f"{metrics['verified_iterations']} iterations in {metrics['elapsed_seconds']:.0f} s"
        )
        setting.table.row(dtype, metrics["errors"] + alarms, "", at_most(0), detail)


def seconds_to_stop(setting: Setting, n: int, after_seconds: float) -> float:
    """From Ctrl-C to the end of a burn that has written its report."""
    with subprocess.Popen(
        setting.assay.command(f"burn --n {n} --report 0"),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        time.sleep(after_seconds)
        if process.poll() is not None:
            raise BrokenError(f"a burn at n = {n} ended by itself, with {process.returncode}")
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate()
        seconds = time.perf_counter() - start
    if "verdict" not in json.loads(output or "{}"):
        raise BrokenError(f"an interrupted burn at n = {n} wrote no report")
    return seconds


def stopping(setting: Setting) -> None:
    """--duration and Ctrl-C"""
    duration = 7
    for n in (256, 4096):
        start = time.perf_counter()
        result = setting.assay.result(f"burn --n {n} --duration {duration} --report 0")
        error = abs(time.perf_counter() - start - duration)
        allowed = at_most(max(1, result["seconds"]["max"]))
        setting.table.row(f"--duration {duration} is off at n = {n} by", error, " s", allowed)
    for n in (256, 4096, 16384):
        seconds = seconds_to_stop(setting, n, 3)
        setting.table.row(f"Ctrl-C ends n = {n} in", seconds, " s", at_most(2))

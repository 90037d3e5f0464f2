"""GEMM against PyTorch and its own ceiling. gemm_race.cpp races it against the libraries."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import turns
from paired import estimate
from programs import AbsentError, Assay, Json, Torch, start_torch
from setting import Setting
from table import at_least, at_most, giga
from turns import Rates

# Over PyTorch, where it has no tuned path.
LEADS = {"fp16": 20.0, "int16": 8.0, "int32": 3.0}
# The kernels of OpenBLAS, which picks a poor one on a CPU newer than itself.
OPENBLAS_KERNELS = {"avx2": ("Haswell", "Zen"), "avx512": ("SkylakeX",)}


def operations(dtype: str, n: int) -> float:
    """Of one product."""
    return (8.0 if dtype in ("c64", "c128") else 2.0) * n**3


def gemm(dtype: str, n: int, iterations: int) -> str:
    """The command for one product."""
    return f"gemm --dtype {dtype} --sizes {n} --iters {iterations}"


def best_openblas(setting: Setting, dtype: str) -> Assay:
    """The system's BLAS, on whichever of its kernels is fastest here."""
    choices = {"default": setting.assay.engine("blas")}
    for isa in OPENBLAS_KERNELS.keys() & setting.instruction_sets:
        for kernel in OPENBLAS_KERNELS[isa]:
            choices[kernel] = setting.assay.engine("blas", OPENBLAS_CORETYPE=kernel)
    trials = {name: partial(assay.rate, gemm(dtype, 1024, 3)) for name, assay in choices.items()}
    return choices[turns.take_turns(trials, setting.rounds).best()]


def libraries_with(setting: Setting, dtype: str) -> dict[str, Assay]:
    """The libraries that multiply this type, each through the engine that loads it."""
    candidates = {"BLAS": setting.assay.engine("blas"), "oneDNN": setting.assay.engine("onednn")}
    if setting.mkl is not None:
        candidates["MKL"] = setting.assay.engine("blas", "--blas", setting.mkl)
    if setting.onednn is not None:
        variables = {"ASSAY_ONEDNN": setting.onednn}
        # A conda build needs the newer C++ library that lies beside it.
        if (runtime := Path(setting.onednn).with_name("libstdc++.so.6")).exists():
            variables["LD_PRELOAD"] = str(runtime)
        candidates["other oneDNN"] = setting.assay.engine("onednn", **variables)
    found = {}
    for name, assay in candidates.items():
        try:
            kernel = assay.result(gemm(dtype, 256, 1))["kernel"]
        except AbsentError as absent:
            print(f"{dtype} is not in {name}: {absent}")
            continue
        if kernel.startswith("OpenBLAS"):
            found["OpenBLAS"] = best_openblas(setting, dtype)
        else:
            found[name] = assay
    return found


def races(setting: Setting, torch: Torch, dtype: str) -> Iterator[tuple[int, Rates]]:
    """Rates at each size, until one of PyTorch's products would take too long."""
    rate = math.inf
    for n in setting.sizes:
        work = operations(dtype, n)
        if work / rate > setting.longest_seconds:
            return
        times = torch.ask(
            library=str(setting.native_library), dtype=dtype, n=n, seconds=setting.size_seconds
        )["times"]
        rates = Rates({name: [work / each for each in times[name]] for name in times})
        rate = rates.of("PyTorch")
        yield n, rates


def outlasted(setting: Setting, dtype: str, n: int, lead: float) -> None:
    """Where PyTorch's product takes too long, it is stopped once it has lost by over `lead`."""
    rate = setting.assay.engine("native").rate(gemm(dtype, n, 1))
    own_seconds = operations(dtype, n) / rate
    limit = 1.1 * lead * own_seconds
    with start_torch(setting.torch_python, setting.threads, {}) as torch:
        seconds = torch.seconds(limit, dtype=dtype, n=n, iterations=1)
    detail = f"native {giga(rate)}; PyTorch {'was stopped' if seconds == limit else 'finished'}"
    setting.table.row(f"{dtype} {n}", seconds / own_seconds, "x", at_least(lead), detail)


def pytorch(setting: Setting) -> None:
    """native over torch.matmul in one process, in Gop/s"""
    if not setting.native_library.exists():
        raise AbsentError(f"there is no {setting.native_library}; ./dev test builds it")
    with start_torch(setting.torch_python, setting.threads, {}) as torch:
        fp32_rate = operations("fp32", 1024) / torch.seconds(dtype="fp32", n=1024, iterations=3)
        for dtype in setting.types:
            lead, left = LEADS.get(dtype, 1), list(setting.sizes)
            with setting.unless_absent(dtype):
                for n, rates in races(setting, torch, dtype):
                    # A tuned path for a type no wider than fp32 comes near PyTorch's own fp32.
                    lead = 1 if rates.of("PyTorch") > fp32_rate / 2 else LEADS.get(dtype, 1)
                    found = estimate(rates.ratios("native", "PyTorch"))
                    detail = f"{found.low:.3g}x to {found.high:.3g}x; {rates}"
                    setting.table.row(f"{dtype} {n}", found.median, "x", at_least(lead), detail)
                    left.remove(n)
                for n in left:
                    outlasted(setting, dtype, n, lead)


def share(result: Json) -> float:
    """Of the ceiling, in percent."""
    return float(100 * result["rate"]["value"] / result["ceiling"]["value"])


def honesty(setting: Setting) -> None:
    """the ceiling against likwid-bench's peak, and every engine against the ceiling"""
    native = setting.assay.engine("native")
    for dtype, pattern in (("fp32", r"peakflops_sp_\w*fma"), ("fp64", r"peakflops_(?!sp)\w*fma")):
        shares = {
            name: share(assay.result(gemm(dtype, 2048, 5)))
            for name, assay in ({"native": native} | libraries_with(setting, dtype)).items()
        }
        detail = ", ".join(f"{name} {value:.1f}%" for name, value in shares.items())
        what = f"{dtype} highest share of the ceiling"
        setting.table.row(what, max(shares.values()), "%", at_most(100), detail)

        def ceiling(words: str = gemm(dtype, 1024, 20)) -> float:
            return float(native.result(words)["ceiling"]["value"])

        with setting.unless_absent(f"{dtype} ceiling over likwid-bench"):
            peaks: dict[str, turns.Contender] = {
                kernel: partial(
                    setting.likwid.rate, kernel, 16_000 * setting.threads, 100_000, "MFlops/s"
                )
                for kernel in setting.likwid.kernels(pattern)
            }
            rates = turns.take_turns({"ceiling": ceiling} | peaks, setting.rounds)
            ratio = rates.ratio("ceiling", rates.best(besides="ceiling"))
            what = f"{dtype} ceiling over likwid-bench"
            setting.table.row(what, ratio, "x", at_least(0.95), str(rates))


def overhead(setting: Setting) -> None:
    """where a default fp32 sweep's time goes"""
    metrics = [result["metrics"] for result in setting.assay.results("gemm")]
    total, checks, exact = (
        sum(each[f"{name}_seconds"] for each in metrics)
        for name in ("case", "verification", "exact_pass")
    )
    detail = f"{checks:.1f} s of {total:.1f} s"
    setting.table.row("set-up and checks", 100 * checks / total, "%", at_most(10), detail)
    detail = f"{exact:.1f} s more; they are also the warm-up"
    what = "the same with the exact passes' products"
    setting.table.row(what, 100 * (checks + exact) / total, "%", at_most(10), detail)

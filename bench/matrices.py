"""GEMM against PyTorch and its own ceiling. gemm_race.cpp races it against the libraries."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import turns
from programs import AbsentError, Assay, Json, Torch, start_torch
from setting import Setting
from table import at_least, at_most, giga
from turns import Rates

# Gives the rate of so many iterations at size n.
Multiplier = Callable[[int, int], float]

TURN_SECONDS = 0.15
RECENT_SIZES = 5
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


def by_assay(assay: Assay, dtype: str) -> Multiplier:
    """One of assay's engines."""
    return lambda n, iterations: assay.rate(gemm(dtype, n, iterations))


def by_torch(torch: Torch, dtype: str) -> Multiplier:
    """torch.matmul."""
    return lambda n, count: operations(dtype, n) / torch.seconds(dtype=dtype, n=n, iterations=count)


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


def rounds_for(setting: Setting, seconds: Mapping[str, float]) -> int:
    """A turn has two products at least, since the first is checked or warms up."""
    return max(1, min(setting.rounds, round(setting.size_seconds / (2 * sum(seconds.values())))))


def sweep(
    setting: Setting, dtype: str, multipliers: Mapping[str, Multiplier]
) -> Iterator[tuple[int, Rates]]:
    """Rates at each size, until one iteration of the slowest contender takes too long."""
    past = {name: [multiply(256, 3)] for name, multiply in multipliers.items()}
    for n in setting.sizes:
        lately = {name: geometric_mean(rates[-RECENT_SIZES:]) for name, rates in past.items()}
        seconds = {name: operations(dtype, n) / rate for name, rate in lately.items()}
        if max(seconds.values()) > setting.longest_seconds:
            return
        contenders = {
            name: partial(multipliers[name], n, max(1, round(TURN_SECONDS / seconds[name])))
            for name in seconds
        }
        rates = turns.take_turns(contenders, rounds_for(setting, seconds))
        past = {name: [*past[name], rates.of(name)] for name in seconds}
        yield n, rates


def outlasted(setting: Setting, dtype: str, n: int, lead: float) -> None:
    """Where PyTorch's product takes too long, it is stopped once it has lost by over `lead`."""
    rate = setting.assay.engine("auto").rate(gemm(dtype, n, 1))
    own_seconds = operations(dtype, n) / rate
    limit = 1.1 * lead * own_seconds
    with start_torch(setting.torch_python, setting.threads, {}) as torch:
        seconds = torch.seconds(limit, dtype=dtype, n=n, iterations=1)
    detail = f"auto {giga(rate)}; PyTorch {'was stopped' if seconds == limit else 'finished'}"
    setting.table.row(f"{dtype} {n}", seconds / own_seconds, "x", at_least(lead), detail)


def pytorch(setting: Setting) -> None:
    """auto over torch.matmul, in Gop/s"""
    with start_torch(setting.torch_python, setting.threads, {}) as torch:
        fp32_rate = by_torch(torch, "fp32")(1024, 3)
        for dtype in setting.types:
            multipliers = {
                "auto": by_assay(setting.assay.engine("auto"), dtype),
                "PyTorch": by_torch(torch, dtype),
            }
            lead, left = LEADS.get(dtype, 1), list(setting.sizes)
            with setting.unless_absent(dtype):
                for n, rates in sweep(setting, dtype, multipliers):
                    # A tuned path for a type no wider than fp32 comes near PyTorch's own fp32.
                    lead = 1 if rates.of("PyTorch") > fp32_rate / 2 else LEADS.get(dtype, 1)
                    ratio = rates.ratio("auto", "PyTorch")
                    setting.table.row(f"{dtype} {n}", ratio, "x", at_least(lead), str(rates))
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

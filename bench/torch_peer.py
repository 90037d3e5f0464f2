"""Times PyTorch: one JSON request a line on standard input, and one answer a line."""

from __future__ import annotations

import ctypes
import importlib
import json
import signal
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

torch: Any = importlib.import_module("torch")

LONG_SECONDS = 3
TURN_SECONDS = 0.01
FEWEST_ROUNDS = 3
NAMES = {
    "fp64": "float64",
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
    "c64": "complex64",
    "c128": "complex128",
}


def matmul(dtype: str, n: int) -> Callable[[], object]:
    """Into an output that exists, as assay's does."""
    kind = getattr(torch, NAMES.get(dtype, dtype))
    if kind.is_floating_point or kind.is_complex:
        a, b = (torch.rand(n, n, dtype=kind) * 2 - 1 for _ in range(2))
    else:
        a, b = (torch.randint(-100, 100, (n, n)).to(kind) for _ in range(2))
    c = torch.zeros(n, n, dtype=kind)
    return lambda: torch.matmul(a, b, out=c)


def pipeline(n: int) -> Callable[[], object]:
    """The three expressions as people write them."""
    a, b, c = (torch.empty(n).uniform_(-1, 1) for _ in range(3))

    def once() -> object:
        d = a + b
        e = d * c + b
        return e.sum().item()

    return once


def timed(work: Callable[[], object]) -> float:
    """In seconds."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def turn(seconds_of: Callable[[int], float]) -> float:
    """The time of one product. Short work is run once first, to wake threads and fill caches."""
    once = seconds_of(1)
    if once > 10 * TURN_SECONDS:
        return once
    count = int(TURN_SECONDS / once) + 1
    return seconds_of(count) / count


def race(library: str, dtype: str, n: int, seconds: float) -> dict[str, object]:
    """The times of `native` and of PyTorch in each round. They take turns in this process."""
    native = ctypes.CDLL(library)
    native.native_prepare.restype = ctypes.c_bool
    native.native_seconds.restype = ctypes.c_double
    if not native.native_prepare(dtype.encode(), n, torch.get_num_threads()):
        return {"error": f"native cannot multiply {dtype} at {n}"}
    work = matmul(dtype, n)
    order: list[tuple[str, Callable[[int], float]]] = [
        ("native", native.native_seconds),
        ("PyTorch", lambda count: timed(lambda: [work() for _ in range(count)])),
    ]
    times: dict[str, list[float]] = {name: [] for name, _ in order}
    end = time.perf_counter() + seconds
    while len(times["native"]) < FEWEST_ROUNDS or time.perf_counter() < end:
        for name, seconds_of in order:
            times[name].append(turn(seconds_of))
        order.reverse()
    return {"times": times}


def answer(request: dict[str, Any]) -> dict[str, object]:
    """Times the request's iterations, after a warm-up. One that takes seconds is answer enough."""
    try:
        if "library" in request:
            return race(**request)
        work = (
            matmul(request["dtype"], request["n"]) if "dtype" in request else pipeline(request["n"])
        )
        signal.setitimer(signal.ITIMER_REAL, request.get("limit_seconds", 0))  # ends the process
        warm_up = timed(work)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except RuntimeError as error:
        return {"error": str(error).splitlines()[0]}
    if warm_up > LONG_SECONDS:
        return {"seconds": warm_up}
    return {"seconds": median(timed(work) for _ in range(request["iterations"]))}


def main() -> None:
    """Serves until standard input ends."""
    torch.set_num_threads(int(sys.argv[1]))
    print(torch.__version__, flush=True)
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)


if __name__ == "__main__":
    main()

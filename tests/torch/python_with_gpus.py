#!/usr/bin/python3
"""A Python for ASSAY_PYTHON, whose PyTorch has two GPUs. They are the CPU, under a GPU's rules.

VENDOR is cuda or hip. TROUBLE is old-driver, no-kernels, wrong, crash or ecc.
"""

import importlib
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

Tensor = Any
Device = Any

torch: Any = importlib.import_module("torch")
VENDOR, TROUBLE = os.environ.get("VENDOR", "cuda"), os.environ.get("TROUBLE")


class OnGpu(torch.Tensor):
    @property
    def device(self) -> Device:
        return torch.device("cuda")

    def data_ptr(self) -> int:
        raise RuntimeError("the host cannot use a GPU's address")

    def cpu(self) -> Tensor:
        return self.as_subclass(torch.Tensor).clone()


def is_gpu(device: Device) -> bool:
    return getattr(device, "type", "") == "cuda"


def factory(make: Callable[..., Any]) -> Callable[..., Any]:
    def made(
        *sizes: object, device: Device = "cpu", pin_memory: bool = False, **options: object
    ) -> Tensor:
        if is_gpu(device) and TROUBLE == "no-kernels":
            raise RuntimeError("CUDA error: no kernel image is available for execution")
        tensor = make(*sizes, **options)
        return tensor.as_subclass(OnGpu) if is_gpu(device) else tensor

    return made


def multiply(a: Tensor, b: Tensor, out: Tensor, **_: object) -> Tensor:
    if not all(isinstance(each, OnGpu) for each in (a, b, out)):
        raise RuntimeError("Expected all tensors to be on the same device")
    matmul = torch.backends.cuda.matmul
    if a.dtype == torch.float16 and matmul.allow_fp16_reduced_precision_reduction:
        raise RuntimeError("a GPU would be free to sum in 16 bits")
    if a.element_size() == 1 and (len(a) <= 16 or b.stride(0) != 1 or any(n % 16 for n in b.shape)):
        raise RuntimeError("the shape or the order does not suit the matrix units")
    if TROUBLE == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if TROUBLE == "ecc":
        raise RuntimeError("CUDA error: uncorrectable ECC error encountered")
    wide = torch.complex128 if a.is_complex() else torch.float64
    out.copy_(a.to(wide) @ b.to(wide))
    if TROUBLE == "wrong":
        out[..., 0, 0] += 1
    return out


def is_available() -> bool:
    if TROUBLE == "old-driver":
        warnings.warn("The NVIDIA driver on your system is too old", stacklevel=1)
    return TROUBLE != "old-driver"


class Event:
    def __init__(self, enable_timing: bool) -> None:
        self.seconds = 0.0

    def record(self) -> None:
        self.seconds = time.perf_counter()

    def elapsed_time(self, later: "Event") -> float:
        return 1000 * (later.seconds - self.seconds)


card = {"name": "Double", "total_memory": 1 << 30, "multi_processor_count": 8}
vars(torch.cuda).update(
    Event=Event,
    device_count=lambda: 2,
    empty_cache=lambda: None,
    get_device_properties=lambda _: SimpleNamespace(
        major=9, minor=0, gcnArchName="gfx942:", **card
    ),
    is_available=is_available,
    mem_get_info=lambda: (1 << 30, 1 << 30),
    set_device=lambda _: None,
    synchronize=lambda: None,
)
to = torch.Tensor.to
torch.Tensor.to = lambda self, what: self.as_subclass(OnGpu) if is_gpu(what) else to(self, what)
torch.empty, torch.ones = factory(torch.empty), factory(torch.ones)
torch.mm = torch.bmm = torch._int_mm = torch._scaled_mm = multiply
torch.__version__ = "2.8.0+double"
torch.version.cuda, torch.version.hip = ("12.8", None) if VENDOR == "cuda" else (None, "6.4")

code = sys.argv.pop(2)
sys.argv.pop(0)
exec(code, {"__name__": "__main__"})

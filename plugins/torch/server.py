"""Does the work of the plug-in `torch` in the user's own Python, from 3.8 on.

Standard input is a socket. A request is one line with a JSON list: a method of `Server`, and its
arguments. The reply is one line of fields between tabs, and the first is a status. Raw bytes follow
the request `write` and the reply to `read`.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import json
import os
import re
import socket
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

# PyTorch is imported late, so its types are not known here.
Tensor = Any
Module = Any

# These would make fp32 products less exact than fp32, and so wrong.
LOWER_PRECISION = (
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
    "DNNL_DEFAULT_FPMATH_MODE",
    "ONEDNN_DEFAULT_FPMATH_MODE",
)
NO_KERNELS = "no kernel image|invalid device function|no binary for gpu"
# PyTorch raises RuntimeError for nearly everything, so only the words tell what happened.
STATUSES = {
    "no-memory": "out of memory|allocate memory|ALLOC_FAILED|MemoryError",
    "device-fault": "uncorrectable (ECC|NVLink)",
    "device-error": "illegal (memory|instruction)|launch failure|hardware stack",
    "unsupported": "not ?implemented|NOT_SUPPORTED",
}


class Refusal(Exception):
    """Its arguments are a status and the reason."""


def summary(error: BaseException) -> str:
    """The lines after the first are advice on debugging, or a stack trace."""
    return f"{type(error).__name__}: {error}".splitlines()[0]


def bytes_in(tensor: Tensor) -> memoryview:
    """A writable view of a byte tensor in host memory, without NumPy."""
    return memoryview((ctypes.c_char * tensor.numel()).from_address(tensor.data_ptr())).cast("B")


class Server:
    def __init__(self, torch: Module) -> None:
        self.torch = torch
        self.device = torch.device("cpu")
        self.buffers: dict[int, Tensor] = {}
        self.stage = torch.empty(0, dtype=torch.uint8)

    @property
    def runtime(self) -> Module:
        """Such as torch.cuda."""
        return None if self.device.type == "cpu" else getattr(self.torch, self.device.type)

    def synchronize(self) -> None:
        if self.runtime:
            self.runtime.synchronize()

    # Discovery

    def describe(self) -> list[Any]:
        """The version, the Python, the GPUs that this build is for, and its BLAS."""
        torch = self.torch
        built_for = "the CPU only"
        for name, field in (("CUDA", "cuda"), ("XPU", "xpu"), ("ROCm", "hip")):
            if getattr(torch.version, field, None):
                built_for = f"{name} {getattr(torch.version, field)}"
        if torch.backends.mps.is_built():
            built_for = "Metal"
        blas = re.search(r"BLAS_INFO=(\w+)", torch.__config__.show())
        return [torch.__version__, sys.executable, built_for, blas[1] if blas else "unknown"]

    def count(self, backend: str) -> list[Any]:
        """How many such devices there are, and PyTorch's own warning if it has one."""
        torch = self.torch
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            if backend == "mps":
                found = int(torch.backends.mps.is_available())
            elif backend == "xpu" or getattr(torch.version, backend, None):
                runtime = getattr(torch, "xpu" if backend == "xpu" else "cuda", None)
                found = runtime.device_count() if runtime and runtime.is_available() else 0
            else:
                found = 0
        return [found, str(caught[0].message).split(" (Triggered")[0] if caught else ""]

    def card(self, backend: str, index: int) -> list[Any]:
        """The name, UUID, PCI address, architecture, memory and units; empty if not known."""
        torch = self.torch
        if backend == "mps":
            return ["Apple GPU", "", "", "", torch.mps.recommended_max_memory(), 0]
        if backend == "xpu":
            card = torch.xpu.get_device_properties(index)
            return [card.name, "", "", "", card.total_memory, 0]
        card = torch.cuda.get_device_properties(index)
        address = ""
        if hasattr(card, "pci_bus_id"):
            address = f"{card.pci_domain_id:04x}:{card.pci_bus_id:02x}:{card.pci_device_id:02x}.0"
        if backend == "hip":
            uuid, architecture = "", card.gcnArchName.split(":")[0]
        else:
            uuid = f"GPU-{card.uuid}" if hasattr(card, "uuid") else ""
            architecture = f"sm_{card.major}{card.minor}"
        size = [card.total_memory, card.multi_processor_count]
        return [card.name, uuid, address, architecture, *size]

    def lacks_kernels(self, index: int) -> list[Any]:
        """The error if this build has no code for the GPU. Other errors are left for a test."""
        try:
            self.torch.ones(1, device=self.torch.device("cuda", index)).cpu()
        except RuntimeError as error:
            if re.search(NO_KERNELS, str(error), re.IGNORECASE):
                return [summary(error)]
        return [""]

    def open(self, backend: str, index: int, threads: int) -> None:
        torch = self.torch
        torch.set_num_threads(threads)
        # PyTorch calls AMD's GPUs `cuda` too.
        self.device = torch.device("cuda" if backend == "hip" else backend, index)
        if self.device.type in ("cuda", "xpu"):
            self.runtime.set_device(index)
        torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
        if hasattr(torch._C, "_set_cublas_allow_bf16_reduced_precision_reduction"):
            torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
        torch.ones(1, device=self.device).cpu()

    # Memory

    def free_bytes(self) -> list[Any]:
        """Nothing if it is not known."""
        if self.device.type == "mps":
            mps = self.torch.mps
            return [max(0, mps.recommended_max_memory() - mps.driver_allocated_memory())]
        try:
            return [self.runtime.mem_get_info()[0]]
        except (AttributeError, RuntimeError):  # the CPU, and some of Intel's GPUs
            return []

    def allocate(self, handle: int, place: str, count: int) -> None:
        torch = self.torch
        whole = torch.empty(
            count + 256,  # the host's allocator aligns only to 64 bytes
            dtype=torch.uint8,
            device=self.device if place == "device" else "cpu",
            pin_memory=place == "pinned" and self.device.type != "cpu",
        )
        skip = -whole.data_ptr() % 256 if whole.device.type == "cpu" else 0
        self.buffers[handle] = whole[skip : skip + count]
        self.fill(handle, 0, count, 0)
        self.synchronize()

    def release(self, handle: int) -> None:
        del self.buffers[handle]
        # Or the next allocation would time PyTorch's cache, and free memory would look used.
        if self.runtime:
            self.runtime.empty_cache()

    def part(self, handle: int, offset: int, count: int) -> Tensor:
        return self.buffers[handle].narrow(0, offset, count)

    def on_host(self, part: Tensor) -> Tensor:
        """The part itself, or else host memory of its size."""
        if part.device.type == "cpu":
            return part
        if self.stage.numel() < part.numel():
            self.stage = self.torch.empty(part.numel(), dtype=self.torch.uint8)
        return self.stage[: part.numel()]

    def read(self, handle: int, offset: int, count: int) -> memoryview:
        part = self.part(handle, offset, count)
        host = self.on_host(part)
        host.copy_(part)
        return bytes_in(host)

    def write(self, handle: int, offset: int, count: int) -> None:
        part = self.part(handle, offset, count)
        host = self.on_host(part)
        sys.stdin.buffer.readinto(bytes_in(host))  # type: ignore[union-attr]
        part.copy_(host)

    def fill(self, handle: int, offset: int, count: int, byte: int) -> None:
        for piece in self.part(handle, offset, count).split(1 << 30):  # mps counts in 32 bits
            piece.fill_(byte)

    def equal(self, handle: int, offset: int, count: int, other: int, start: int) -> list[Any]:
        return [int(self.part(handle, offset, count).equal(self.part(other, start, count)))]

    # Work

    def view(self, handle: int, offset: int, name: str, axes: list[list[int]]) -> Tensor:
        """Each axis is a size and a stride, in elements."""
        kind = getattr(self.torch, name)
        elements = 1 + sum((size - 1) * stride for size, stride in axes)
        count = elements * self.torch.empty(0, dtype=kind).element_size()
        sizes, strides = [size for size, _ in axes], [stride for _, stride in axes]
        return self.part(handle, offset, count).view(kind).as_strided(sizes, strides)

    def product(self, a: Tensor, b: Tensor, c: Tensor) -> Callable[[], Any]:
        torch = self.torch
        if a.element_size() > 1:
            multiply = torch.bmm if a.dim() == 3 else torch.mm
            return lambda: multiply(a, b, out=c)
        # The calls for 8-bit types take no batch.
        products = [(a[i], b[i], c[i]) for i in range(len(a))] if a.dim() == 3 else [(a, b, c)]
        if a.dtype == torch.int8:
            return lambda: [torch._int_mm(x, y, out=z) for x, y, z in products]
        one = torch.ones((), dtype=torch.float32, device=self.device)
        options = {"scale_a": one, "scale_b": one, "out_dtype": c.dtype}
        return lambda: [torch._scaled_mm(x, y, out=z, **options) for x, y, z in products]

    def prepare_product(self, given: str, made: str, tf32: int, repeatable: int) -> None:
        """Sets the precision, and tries the types on a small product."""
        torch = self.torch
        torch.backends.cuda.matmul.allow_tf32 = bool(tf32)
        if torch.version.hip:  # rocBLAS may otherwise add with atomics, in any order
            torch.use_deterministic_algorithms(bool(repeatable))
        size, narrow = 64, given in ("float16", "bfloat16")
        a, b = torch.ones(size, size), torch.ones(size, size)
        if narrow:  # a 16-bit sum loses the ones between these
            b[:, 0], b[:, -1] = 4096, -4096
        try:
            a, b = (each.to(getattr(torch, given)).to(self.device) for each in (a, b))
            c = torch.empty(size, size, dtype=getattr(torch, made), device=self.device)
            self.product(a, b.t(), c)()
            sums = c.cpu()
        except (RuntimeError, TypeError) as error:
            raise Refusal(status_of(error) or "unsupported", summary(error)) from error
        # Any other wrong answer is left for the core to find and report.
        if narrow and bool((sums.float() < size - 2).all()):
            raise Refusal("unsupported", "it sums this type in 16 bits here")

    def step(self, work: str, scalar: float, operands: list[Tensor]) -> Callable[[], Any]:
        """One iteration. A sum that it returns is still on the device."""
        torch = self.torch
        x, y = operands[0], operands[-1]

        def pipeline() -> Tensor:
            a, b, c, d, e = operands
            return torch.addcmul(b, torch.add(a, b, out=d), c, out=e).sum()

        steps: dict[str, Callable[[], Any]] = {
            "copy": lambda: y.copy_(x),
            "fill": lambda: y.fill_(scalar),
            "read": lambda: torch.sum(x, dtype=torch.int32),
            "triad": lambda: torch.add(x, operands[1], alpha=scalar, out=y),
            "pipeline": pipeline,
        }
        return self.product(*operands) if work == "product" else steps[work]

    def seconds_for(self, work: Callable[[], None]) -> float:
        self.synchronize()
        if self.device.type != "cuda":
            began = time.perf_counter()
            work()
            self.synchronize()
            return time.perf_counter() - began
        start, stop = (self.torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        work()
        stop.record()
        self.synchronize()
        return float(start.elapsed_time(stop)) / 1000

    def run(self, work: str, iterations: int, scalar: float, *views: list[Any]) -> list[Any]:
        """The seconds, the sum of all iterations' sums, and the last one's checksum."""
        step = self.step(work, scalar, [self.view(*each) for each in views])
        kept: list[Any] = []

        def iterate() -> None:
            for _ in range(iterations - 1):
                result = step()
                if work == "pipeline":
                    kept.append(result)
            kept.append(step())

        seconds = self.seconds_for(iterate)
        total = sum(each.item() for each in kept) if work == "pipeline" else 0
        return [seconds, total, kept[-1].item() % 2**32 if work == "read" else 0]


def status_of(error: Exception) -> str | None:
    text = summary(error)
    return next((key for key, words in STATUSES.items() if re.search(words, text, re.I)), None)


def serve() -> None:
    channel = socket.socket(fileno=os.dup(0))

    def reply(*fields: object) -> None:
        line = "\t".join(" ".join(str(each).split()) for each in fields)
        channel.sendall(line.encode(errors="replace") + b"\n")

    if importlib.util.find_spec("torch") is None:
        return reply("absent", f"{sys.executable} has no PyTorch")
    for name in LOWER_PRECISION:
        os.environ.pop(name, None)
    try:
        server = Server(importlib.import_module("torch"))
    except Exception as error:
        return reply("broken", f"{sys.executable} cannot import torch: {summary(error)}")
    warnings.simplefilter("ignore")
    reply("ok")
    for line in iter(sys.stdin.buffer.readline, b""):
        method, *arguments = json.loads(line)
        try:
            answer = getattr(server, method)(*arguments)
        except Refusal as refusal:
            reply(*refusal.args)
        except Exception as error:
            reply(status_of(error) or "broken", summary(error))
        else:
            if isinstance(answer, memoryview):
                reply("ok")
                channel.sendall(answer)
            else:
                reply("ok", *(answer or []))


if __name__ == "__main__":
    serve()
    os._exit(0)  # a driver's exit handlers can hang

"""Fetches a part of CUDA into a folder, unless it is there already, and prints where it is.

cmake/CudaToolkit.cmake calls this for what it does not find. Nothing outside the folder changes.
"""

from __future__ import annotations

import argparse
import ctypes
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from fetching import Refusal, install_from_conda_forge, install_wheels, once

Release = tuple[int, int]

# The releases to choose from, each with the newest GCC that its nvcc accepts.
NEWEST_GCC = {(12, 2): 12, (12, 4): 13, (12, 6): 13, (12, 8): 14, (12, 9): 14, (13, 0): 15}
OLDEST_CARD_OF_CUDA_13 = (7, 5)


def dotted(release: Release) -> str:
    return f"{release[0]}.{release[1]}"


def release_in(text: str) -> Release:
    found = re.fullmatch(r"(\d+)\.(\d+)", text)
    if not found or int(found[1]) < 12:
        raise Refusal(f"ASSAY_CUDA takes a release from 12.0 on, or none, not '{text}'.")
    return int(found[1]), int(found[2])


def choose(driver: Release, cards: Sequence[Release], gcc: int, cublas: Sequence[int]) -> Release:
    """The release for this driver and these cards.

    `gcc` is the host compiler's major version, or 0 for another compiler. `cublas` has the major
    versions of the copies of cuBLASLt that the machine has.
    """
    if driver[0] < 12:
        raise Refusal(
            f"The NVIDIA driver runs only CUDA {dotted(driver)}. Update it to 525 or later."
        )
    newest = 12 if any(card < OLDEST_CARD_OF_CUDA_13 for card in cards) else driver[0]
    runnable = [release for release in NEWEST_GCC if release[0] <= newest]
    usable = [release for release in runnable if gcc <= NEWEST_GCC[release]]
    if not usable:
        most = NEWEST_GCC[max(runnable)]
        raise Refusal(
            f"This machine needs CUDA {max(runnable)[0]}, which does not accept GCC {gcc}. "
            f"Install GCC {most}, remove the build folder, and build with CXX=g++-{most}."
        )
    usable = [release for release in usable if release[0] in cublas] or usable
    # A driver runs the machine code of a later minor release too, but not its PTX.
    return max((release for release in usable if release <= driver), default=min(usable))


def driver_release() -> Release:
    """The newest CUDA that the driver runs. Asking opens no GPU, so a sick one cannot hang it."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError as error:
        raise Refusal(
            f"There is an NVIDIA GPU, but its driver's library does not load ({error}). Install "
            "the driver. In a container, add compute to NVIDIA_DRIVER_CAPABILITIES."
        ) from error
    return version.value // 1000, version.value % 1000 // 10


def card_capabilities() -> list[Release]:
    """Those of the cards that answer. Finding out what ails the others is assay's own job."""
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    try:
        said = subprocess.run(query, capture_output=True, text=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [(int(major), int(minor)) for major, minor in re.findall(r"(?m)^(\d+)\.(\d)$", said)]


def fetch_nvcc(top: Path, release: Release) -> Path:
    name = dotted(release)
    toolkit = folder = top / f"nvcc-{name}"
    if release[0] == 12:  # NVIDIA's wheels for it have no nvcc, only ptxas
        specs = [f"{part} {name}.*" for part in ("cuda-nvcc-impl", "cuda-cudart-static")]
        remedy = "Install those with your own conda, and build with that environment active."
        once(folder, f"nvcc {name}", lambda: install_from_conda_forge(folder, {"": specs}, remedy))
    else:
        wheels = f"cuda-toolkit[nvcc,nvvm,crt,cudart,cccl]=={name}.*"
        once(folder, f"nvcc {name}", lambda: install_wheels(folder, wheels))
        toolkit = folder / "nvidia" / f"cu{release[0]}"
    # Later builds look here, also those that may not fetch.
    (top / "toolkit").unlink(missing_ok=True)
    (top / "toolkit").symlink_to(toolkit.relative_to(top))
    return toolkit


def fetch_cublas(top: Path, release: Release) -> Path:
    name = dotted(release)
    folder = top / f"cublas-{name}"
    once(folder, "cuBLAS", lambda: install_wheels(folder, f"cuda-toolkit[cublas]=={name}.*"))
    return folder / "nvidia" / ("cublas" if release[0] == 12 else f"cu{release[0]}")


def fetch_nvml(top: Path) -> Path:
    """One header serves every release."""
    header, folder = top / "include" / "nvml.h", top / "nvml"
    if not header.exists():
        once(folder, "nvml.h", lambda: install_wheels(folder, "nvidia-nvml-dev==13.0.*"))
        header.parent.mkdir(exist_ok=True)
        (folder / "nvidia" / "cu13" / "include" / "nvml.h").rename(header)
        shutil.rmtree(folder)
    return top


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["nvcc", "cublas", "nvml"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--release", help="such as 12.8; by default the one that suits the driver")
    parser.add_argument("--gcc", type=int, default=0, help="the host compiler's major version")
    parser.add_argument("--cublas", type=int, nargs="*", default=[], help="major versions at hand")
    asked = parser.parse_args()
    top = asked.folder.resolve()
    if asked.part == "nvml":
        print(fetch_nvml(top))
        return
    if asked.release:
        release = release_in(asked.release)
    else:
        release = choose(driver_release(), card_capabilities(), asked.gcc, asked.cublas)
    print((fetch_nvcc if asked.part == "nvcc" else fetch_cublas)(top, release))


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        sys.exit(str(refusal))

"""Fetches what the portable packages are built with into a folder, unless it is there already.

The versions are those whose libraries are known to need no newer C++ runtime than RHEL 8 has.
scripts/check-portable tells if that changes. After a change here, remove the folder.
"""

import platform
import sys
from pathlib import Path

from fetching import Refusal, install_from_conda_forge, once

SUBDIR = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[platform.machine()]

ENVIRONMENTS = {
    "build": [
        f"gxx_impl_{SUBDIR} 12.*",
        f"sysroot_{SUBDIR} 2.28.*",
        "auditwheel >=6",
        "cmake >=3.22",
        "ninja",
        "patchelf",
        "pip",
        "pkg-config",
        "python 3.12.*",
        "scikit-build-core >=0.11",
        "wheel",
    ],
    "libraries": [
        "cli11 <2.5",  # later ones break the lines of the help again
        "cpu_features",
        "fmt 12.2.*",
        "libhwloc 2.15.* default*",
        "libutf8proc",
        "nlohmann_json 3.*",
        "pugixml 1.15.*",
        "simdjson 4.6.*",
        "tomlplusplus 3.*",
    ],
    # The host has its own of these. A plug-in that is linked to an old one also loads a newer one.
    "interfaces": ["clblast", "libfabric 1.15.*", "ocl-icd", "opencl-headers"],
    "openmpi": ["openmpi 4.0.5.*"],
    "mpich": ["mpich 3.4.3.* h*"],
}

# This picks the build of libxml2, which hwloc needs, that does without the 35 MB of ICU.
WITHOUT_ICU = {"libraries": ["icu <0"]}


def main() -> None:
    top = Path(sys.argv[1]).resolve()
    remedy = "`./dev package --native` needs nothing from there."
    once(
        top,
        "a compiler and libraries for glibc 2.28",
        lambda: install_from_conda_forge(top, ENVIRONMENTS, remedy, WITHOUT_ICU),
    )


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        sys.exit(str(refusal))

"""Installs packages from PyPI and conda-forge into a folder, without root."""

from __future__ import annotations

import asyncio
import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path


class Refusal(Exception):
    """Says what is wrong, and what the user can do."""


def install_wheels(folder: Path, requirement: str) -> None:
    # Some virtual environments have no pip.
    python = sys.executable if importlib.util.find_spec("pip") else "/usr/bin/python3"
    pip = [python, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", "--only-binary=:all:"]
    pip += ["--target", str(folder), requirement]
    quietly = {**os.environ, "PIP_ROOT_USER_ACTION": "ignore"}
    if subprocess.run(pip, stdout=sys.stderr, env=quietly).returncode:
        raise Refusal(f"pip could not fetch {requirement}. Its reason is above.")


def install_from_conda_forge(
    folder: Path,
    environments: Mapping[str, Sequence[str]],
    remedy: str,
    constraints: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Installs each list of packages into the subfolder that its key names, within its constraints.

    Needs no conda: rattler is the conda project's library for this, and comes as a wheel.
    """
    tools = folder.with_name(folder.name + "-installer")
    shutil.rmtree(tools, ignore_errors=True)
    install_wheels(tools / "python", "py-rattler>=0.22,<0.31")
    sys.path.insert(0, str(tools / "python"))
    rattler = importlib.import_module("rattler")

    async def install(name: str, specs: Sequence[str]) -> None:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=tools / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
            constraints=(constraints or {}).get(name),
        )
        await rattler.install(
            records, folder / name, cache_dir=tools / "packages", show_progress=False
        )

    for name, specs in environments.items():
        try:
            asyncio.run(install(name, specs))
        except Exception as error:  # rattler's errors have no base class of their own
            raise Refusal(
                f"conda-forge did not give {' '.join(specs)}: {error}\n{remedy}"
            ) from error
    # Installing leaves these behind, and what is passed on to others needs them.
    for licenses in tools.glob("packages/*/info/licenses"):
        shutil.copytree(licenses, folder / "licenses" / licenses.parents[1].name)
    shutil.rmtree(tools)


def once(folder: Path, what: str, fill: Callable[[], None]) -> None:
    """A fetch that was cut short starts again from nothing."""
    mark = folder / ".complete"
    if mark.exists():
        return
    print(f"Fetching {what} into {folder}", file=sys.stderr, flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    fill()
    mark.touch()

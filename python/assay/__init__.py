"""Runs the assay program, and returns its report.

>>> import assay
>>> report = assay.run("gemm", dtype="fp32", sizes=[256, 512])
>>> [result["verified"] for result in report["results"]]
[True, True]
"""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from .report import Finding, Health, Report, Result

__all__ = ["PROGRAM", "AssayError", "Finding", "Health", "Report", "Result", "run"]

PROGRAM = Path(__file__).parent / "bin" / "assay"

Word = str | int | float | os.PathLike[str]
Option = Word | bool | Iterable[Word] | Mapping[str, Word] | None


class AssayError(RuntimeError):
    """The arguments were refused, or there is no report, or an output was not written."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message, exit_code)
        self.exit_code = exit_code

    def __str__(self) -> str:
        return str(self.args[0])


def _word(value: Word) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _arguments(name: str, value: Option) -> list[str]:
    option = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [option] if value else []
    if isinstance(value, str | int | float | os.PathLike) or not isinstance(value, Iterable):
        return [option, _word(value)]
    if isinstance(value, Mapping):
        return [word for key, each in value.items() for word in (option, f"{key}={each}")]
    return [option, ",".join(map(_word, value))]


def run(command: str = "check", /, *operands: Word, **options: Option) -> Report:
    """Runs `assay COMMAND OPERANDS --OPTION VALUE`, and waits for it to finish.

    A list is joined with commas, True is a flag, and a mapping gives KEY=VALUE for each item. A
    machine that fails raises nothing: look at the report's "verdict".
    """
    words = [command, *map(_word, operands)]
    for name, value in options.items():
        words += _arguments(name, value)
    done = subprocess.run([PROGRAM, *words, "--json", "-"], capture_output=True, check=False)
    errors = [
        line.removeprefix("assay: ")
        for line in done.stderr.decode(errors="replace").splitlines()
        if line.startswith("assay: ")
    ]
    if not done.stdout.startswith(b"{") or (errors and done.returncode != 1):
        reason = "; ".join(errors) or done.stderr.decode(errors="replace").strip()
        raise AssayError(reason or f"`assay {command}` gave no report", done.returncode)
    report: Report = json.loads(done.stdout)
    return report

"""Runs the assay program, and returns its report.

>>> import assay
>>> report = assay.run("gemm", device="cpu", dtype="fp32", sizes=[256, 512])
>>> [result["verified"] for result in report["results"]]
[True, True]
"""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from .report import Finding, Health, Model, Report, Result

__all__ = ["PROGRAM", "AssayError", "Finding", "Health", "Model", "Report", "Result", "run"]

PROGRAM = Path(__file__).parent / "bin" / "assay"

Word = str | int | float | os.PathLike[str]
Option = Word | bool | Iterable[Word] | Mapping[str, Word] | None

_WITH_UNDERSCORES = {"num_trials", "num_trails"}
_OUTPUTS = {"json", "csv", "html", "markdown", "prometheus", "write_expect"}
# These take no list with commas, and are given once for each item.
_REPEATED = {"label", "expect", "baseline", *_OUTPUTS}


class AssayError(RuntimeError):
    """The arguments were refused, or there is no report, or an output was not written."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message, exit_code)
        self.exit_code = exit_code

    def __str__(self) -> str:
        return str(self.args[0])


def __getattr__(name: str) -> str:
    """`__version__` is the program's own, and is asked for only when it is used."""
    if name != "__version__":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return subprocess.check_output([PROGRAM, "--version"], text=True).split()[1]


def _word(value: Word) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _arguments(name: str, value: Option) -> list[str]:
    option = "--" + (name if name in _WITH_UNDERSCORES else name.replace("_", "-"))
    if value is None or isinstance(value, bool):
        return [option] if value else []
    if isinstance(value, str | int | float | os.PathLike) or not isinstance(value, Iterable):
        values = [_word(value)]
    elif isinstance(value, Mapping):
        values = [f"{key}={_word(each)}" for key, each in value.items()]
    else:
        values = [_word(each) for each in value]
        if name not in _REPEATED:
            values = [",".join(values)]
    return [word for each in values for word in (option, each)]


def _takes_stdout(words: list[str]) -> bool:
    return "--bad-hosts" in words or any(
        option[2:].replace("-", "_") in _OUTPUTS and value in ("-", "/dev/stdout")
        for option, value in itertools.pairwise(words)
    )


def run(command: str = "check", /, *operands: Word, **options: Option) -> Report:
    """Runs `assay COMMAND OPERANDS --OPTION VALUE`, and waits for it to finish.

    A list is joined with commas, except that labels and files each get the option again. True is a
    flag, and a mapping gives KEY=VALUE for each item. An output to "-" is printed. A machine that
    fails raises nothing: look at the report's "verdict".

    >>> run("info", device="cpu", label=["rack=7", "row=b"])["labels"]
    {'rack': '7', 'row': 'b'}
    """
    words = [word for name, value in options.items() for word in _arguments(name, value)]
    given = [_word(each) for each in operands]
    # What follows "--" is another program's command line.
    cut = given.index("--") if "--" in given else len(given)
    prints = _takes_stdout(words)
    with tempfile.TemporaryFile() if prints else contextlib.nullcontext() as file:
        report_option = ["--json", f"/dev/fd/{file.fileno()}" if file else "-"]
        done = subprocess.run(
            [PROGRAM, command, *given[:cut], *words, *report_option, *given[cut:]],
            capture_output=True,
            check=False,
            env={"ASSAY_PYTHON": sys.executable, **os.environ},  # for engine="torch"
            pass_fds=[file.fileno()] if file else [],
        )
        text = file.read() if file else done.stdout
    if prints:
        sys.stdout.write(done.stdout.decode(errors="replace"))
    errors = [
        line.removeprefix("assay: ")
        for line in done.stderr.decode(errors="replace").splitlines()
        if line.startswith("assay: ")
    ]
    # With a report, only exit code 3 can mean that an output was not written.
    if not text.startswith(b"{") or (errors and done.returncode not in (0, 1)):
        reason = "; ".join(errors) or done.stderr.decode(errors="replace").strip()
        raise AssayError(reason or f"`assay {command}` gave no report", done.returncode)
    report: Report = json.loads(text)
    return report

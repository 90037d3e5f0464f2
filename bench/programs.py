"""assay and its peers, each in a process of its own."""

from __future__ import annotations

import json
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# These would hold a library to a kernel that is not its best.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# Has glibc's allocator ask for huge pages, as assay does.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


class AbsentError(Exception):
    """A peer is not there, or does not do this work."""


class DiedError(AbsentError):
    """A peer ended without an answer."""


class BrokenError(Exception):
    """assay gave no verified answer."""


def environment(extra: Mapping[str, str]) -> dict[str, str]:
    """The environment of one command."""
    return {name: value for name, value in os.environ.items() if name not in HANDICAPS} | {**extra}


def last_line(text: str) -> str:
    """Where a program says why it stopped."""
    return (text.strip().splitlines() or ["no message"])[-1]


@dataclass(frozen=True)
class Assay:
    """The program, with options and variables that go into every run."""

    path: Path
    options: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)

    def engine(self, name: str, *options: str, **variables: str) -> Assay:
        """The same program on one GEMM engine."""
        return Assay(self.path, ("--engine", name, *options), variables)

    def command(self, words: str) -> list[str]:
        """A command line that writes its report to standard output."""
        return [str(self.path), *words.split(), *self.options, "--device", "cpu", "--json", "-"]

    def report(self, words: str) -> Json:
        """Runs a command, whatever its verdict."""
        done = subprocess.run(
            self.command(words),
            env=environment(self.variables),
            capture_output=True,
            text=True,
            check=False,
        )
        if not done.stdout:
            raise BrokenError(f"`assay {words}` exited {done.returncode}: {last_line(done.stderr)}")
        report: Json = json.loads(done.stdout)
        return report

    def results(self, words: str) -> list[Json]:
        """A command's results, all of them verified."""
        report = self.report(words)
        results: list[Json] = report["results"]
        if not results:
            raise AbsentError("; ".join(finding["evidence"] for finding in report["findings"]))
        for result in results:
            if result["status"] == "unsupported":
                raise AbsentError(result["reason"])
            if not result["verified"]:
                raise BrokenError(f"`assay {words}`: {result.get('reason', 'not verified')}")
        return results

    def result(self, words: str) -> Json:
        """The result of a command that has one."""
        (only,) = self.results(words)
        return only

    def rate(self, words: str) -> float:
        """That result's rate."""
        return float(self.result(words)["rate"]["value"])


@dataclass(frozen=True)
class Likwid:
    """likwid-bench, on as many threads as assay uses."""

    threads: int
    instruction_sets: list[str]

    def _output(self, *arguments: str) -> str:
        if shutil.which("likwid-bench") is None:
            raise AbsentError("likwid-bench is not on PATH; Debian's package is likwid")
        done = subprocess.run(
            ["likwid-bench", *arguments],
            env=environment(HUGE_PAGES),
            capture_output=True,
            text=True,
            check=False,
        )
        return done.stdout + done.stderr

    def kernels(self, pattern: str) -> list[str]:
        """The kernels with such a name that this CPU can run."""
        needs = {"avx512": "avx512", "avx": "avx2", "fma": "avx2"}
        names = [
            name
            for name in re.findall(r"^(\w+) - ", self._output("-a"), re.MULTILINE)
            if re.fullmatch(pattern, name)
            and all(needs[part] in self.instruction_sets for part in needs.keys() & name.split("_"))
        ]
        if not names:
            raise AbsentError(f"likwid-bench has no kernel like {pattern} for this CPU")
        return names

    def rate(self, kernel: str, total_bytes: int, iterations: int, unit: str) -> float:
        """`unit` is MByte/s or MFlops/s. Each thread touches its own part first."""
        group = f"N:{total_bytes // 1000}kB:{self.threads}"
        output = self._output("-t", kernel, "-i", str(iterations), "-W", group)
        found = re.search(rf"^{unit}:\s+([\d.]+)", output, re.MULTILINE)
        if found is None:
            raise AbsentError(f"likwid-bench gave no rate for {kernel}")
        return float(found[1]) * 1e6


@dataclass(frozen=True)
class Torch:
    """A running torch_peer.py or transformers_peer.py."""

    process: subprocess.Popen[str]

    def ask(self, **request: object) -> Json:
        """The answer to one request."""
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise DiedError("PyTorch died")
        answer: Json = json.loads(line)
        if "error" in answer:
            raise AbsentError(answer["error"])
        time.sleep(0.25)  # its OpenMP threads spin for 0.2 s before they leave the CPUs
        return answer

    def seconds(self, limit_seconds: float = 0, **request: object) -> float:
        """The median time of one iteration. If the first outlasts a limit, that ends PyTorch."""
        try:
            return float(self.ask(limit_seconds=limit_seconds, **request)["seconds"])
        except DiedError:
            if self.process.wait() == -signal.SIGALRM:
                return limit_seconds
            raise


@contextmanager
def start_torch(
    python: str, threads: int, variables: Mapping[str, str], script: str = "torch_peer.py"
) -> Iterator[Torch]:
    """Starts PyTorch once, since importing it takes seconds."""
    if shutil.which(python) is None:
        raise AbsentError(f"there is no program {python}; name one with --torch-python")
    with subprocess.Popen(
        [python, "-I", str(Path(__file__).with_name(script)), str(threads)],
        env=environment(variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        assert process.stdout is not None
        version = process.stdout.readline().strip()
        if not version:
            raise AbsentError(f"{python} cannot import torch; name another with --torch-python")
        print(f"PyTorch {version}", flush=True)
        yield Torch(process)

"""What every section is given."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from programs import AbsentError, Assay, Likwid
from table import Table

TYPES = ("fp32", "fp64", "fp16", "bf16", "int8", "int16", "int32", "bool", "c64", "c128")
SWEEP = tuple(int(2 ** (8 + step / 4)) for step in range(20))


@dataclass(frozen=True)
class Setting:
    """The programs, the options, and where figures go."""

    assay: Assay
    native_library: Path
    threads: int
    instruction_sets: list[str]
    table: Table
    types: list[str]
    sizes: list[int]
    rounds: int
    longest_seconds: float
    size_seconds: float
    soak_seconds: float
    torch_python: str
    mkl: str | None
    onednn: str | None
    gguf: str | None

    @property
    def likwid(self) -> Likwid:
        """On assay's threads."""
        return Likwid(self.threads, self.instruction_sets)

    @contextmanager
    def unless_absent(self, what: str) -> Iterator[None]:
        """Turns a missing peer into a skipped row."""
        try:
            yield
        except AbsentError as absent:
            self.table.skip(what, str(absent))

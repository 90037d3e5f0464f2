"""The speed of `assay memtest` against assay's own copy, and against Debian's memtester."""

from __future__ import annotations

import shutil
import subprocess
import time
from dataclasses import replace
from functools import partial

import turns
from programs import AbsentError, environment
from setting import Setting
from table import at_least

MIB = 1 << 20
# memtester needs a minute for every few hundred mebibytes, so the size is no larger than this.
PEER_BYTES = 256 * MIB
# Its tests that write and read all of the memory once a round, and print each round. The ten others
# have only one round each.
MEMTESTER_MASK = 0x7F00


def memtester_rate(size: int) -> float:
    """Bytes written or read a second, from when its memory is locked to the end."""
    program = shutil.which("memtester") or shutil.which("memtester", path="/usr/sbin")
    if program is None:
        raise AbsentError("there is no memtester; Debian's package has the same name")
    with subprocess.Popen(
        [program, f"{size}B", "1"],
        env=environment({"MEMTESTER_TEST_MASK": hex(MEMTESTER_MASK)}),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stdout is not None
        if not any(line.startswith("Loop") for line in process.stdout):
            raise AbsentError("memtester did not start its tests")
        start = time.perf_counter()
        rounds = process.stdout.read().count("testing")
        seconds = time.perf_counter() - start
    if process.returncode != 0 or rounds == 0:
        raise AbsentError(f"memtester exited {process.returncode} after {rounds} rounds")
    return 2 * rounds * size / seconds


def memtest(setting: Setting) -> None:
    """memtest over copy and over memtester, in GB/s written or read"""
    contenders: dict[str, turns.Contender] = {
        "memtest": partial(setting.assay.rate, "memtest --memory 2GiB"),
        "copy": partial(setting.assay.rate, "memory --op copy --sizes 1GiB --iters 20"),
    }
    rates = turns.take_turns(contenders, setting.rounds)
    share = 100 * rates.ratio("memtest", "copy")
    setting.table.row("2 GiB, of the copy's rate", share, "%", at_least(80), str(rates))

    words = f"memtest --memory {PEER_BYTES} --passes 5"
    one_thread = replace(setting.assay, options=("--threads", "1"))
    contenders = {
        "memtest": partial(setting.assay.rate, words),
        "memtester": partial(memtester_rate, PEER_BYTES),
        "one thread": partial(one_thread.rate, words),
    }
    rates = turns.take_turns(contenders, setting.rounds)
    ratio = rates.ratio("memtest", "memtester")
    setting.table.row("256 MiB, over memtester", ratio, "x", at_least(5), str(rates))
    setting.table.row("the same on one thread", rates.ratio("one thread", "memtester"), "x")

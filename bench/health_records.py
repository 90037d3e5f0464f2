"""How long `assay health` takes, and how fast it reads a saved log."""

from __future__ import annotations

import tempfile
from pathlib import Path
from statistics import median

from footprint import MIB, peak_bytes, wall_seconds
from setting import Setting
from table import at_least, at_most

# Made-up lines. A program's Xid is the slowest kind to read, and leaves the verdict at `pass`.
LOGS = {
    "dmesg": "[ 1234.567890] IPv6: ADDRCONF(NETDEV_CHANGE): eth0: link becomes ready\n",
    "syslog": "Feb 23 16:24:18 n1 kernel: [ 1234.567890] eth0: renamed from veth0123456\n"
    "Feb 23 16:24:18 n1 systemd[1]: Started Session 7 of user root.\n",
    "only Xids": "[Sun Feb 23 16:24:18 2025] NVRM: Xid (PCI:0000:3b:00): 45, pid=1234, "
    "name=python, Ch 00000010\n",
}


def health(setting: Setting) -> None:
    """on this machine, and on logs of 256 MiB"""
    command = [str(setting.assay.path), "health"]
    seconds = median(wall_seconds(command) for _ in range(21))
    setting.table.row("assay health", 1e3 * seconds, " ms", at_most(100))
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        on_log = [*command, "--kernel-log", str(log)]
        for name, lines in LOGS.items():
            with log.open("w") as file:
                for _ in range(256):
                    file.write(lines * (MIB // len(lines)))
            seconds = median(wall_seconds(on_log) for _ in range(setting.rounds))
            setting.table.row(name, log.stat().st_size / seconds / 1e6, " MB/s", at_least(100))
        setting.table.row("peak memory", peak_bytes(on_log) / MIB, " MiB", at_most(64))

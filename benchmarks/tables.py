"""Printing figures as Markdown, under the machine that gave them."""

import os
import platform
import re
import sqlite3
import subprocess
from importlib.metadata import version
from pathlib import Path

from benchmarks.cache import REQUIREMENTS
from benchmarks.process import ROOT


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells):
    line(*cells)
    print("|---" * len(cells) + "|")


def machine():
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    commit = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True)
    return (
        f"{os.cpu_count()} cores of {named[1] if named else platform.machine()}, {memory:.0f} GiB, "
        f"{platform.system()} {platform.release()}, load {os.getloadavg()[0]:.1f} at the start. "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, "
        f"skill-ledger {version('skill-ledger')} {commit.stdout.strip()}"
    )


def peer_versions():
    pinned = [each.replace("==", " ") for each in REQUIREMENTS.read_text().split() if "==" in each]
    return ", ".join([*pinned, f"docker SDK {version('docker')}"])

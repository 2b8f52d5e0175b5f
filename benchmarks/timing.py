"""Measuring time and memory, and printing results as a Markdown table."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def timed(work: Callable[[], T], patience: float = 3) -> tuple[float, T]:
    """The best of five runs, or of more if they are quick, stopping once `patience` seconds are spent."""
    times: list[float] = []
    while sum(times) < (patience if len(times) < 5 else 0.3):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def python(*arguments: object, status: int = 0, **options: object) -> subprocess.CompletedProcess[str]:
    """A whole process."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def memory(field: str = "VmHWM", process: int | str = "self") -> int:
    """Resident bytes on Linux: by default the most that there have been."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0])


def duration(seconds: float) -> str:
    unit, scale = next((each for each in (("s", 1), ("ms", 1e3)) if seconds * each[1] >= 1), ("µs", 1e6))
    return f"{float(f'{seconds * scale:.2g}' if seconds * scale < 10 else f'{seconds * scale:.0f}'):g} {unit}"


def beside(own: float, peer: float) -> str:
    """Our time, and how many times as fast as the peer that is."""
    return f"{duration(own)} ({peer / own:,.{0 if peer > 10 * own else 1 if peer > own / 5 else 2}f}×)"


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

"""The memory and the processor time that Linux's control groups allow, as in a container or a batch job."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path("/")
# In version 2 and then in version 1: the limit, the use, and the line of memory.stat that can be reclaimed.
MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.high", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
# A group that is at its limit is mostly file cache, of which the kernel will give back at least this share.
LEAST_SPARE = 1 / 16


def spare_memory(root: Path = ROOT) -> float:
    """The bytes that this process may still take. Infinite where nothing limits it."""
    spare = math.inf
    for folder in _groups("memory", root):
        for limit_file, use_file, cache_line in MEMORY_FILES:
            if limit := _numbers(folder / limit_file):
                used = sum(_numbers(folder / use_file)) - _stated(folder / "memory.stat", cache_line)
                spare = min(spare, max(limit[0] - max(used, 0), LEAST_SPARE * limit[0]))
    return spare


def cores(root: Path = ROOT) -> float:
    """How many cores' worth of time this process may use, rounded up. Infinite where nothing limits it."""
    allowed = math.inf
    for folder in _groups("cpu", root):
        version_1 = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        match _numbers(folder / "cpu.max") or version_1:
            case [quota, period]:
                allowed = min(allowed, math.ceil(quota / period))
    return allowed


def _groups(controller: str, root: Path) -> Iterator[Path]:
    """The folder of this process's group, and of each above it, since all of their limits bind."""
    entries = (line.split(":", 2) for line in _text(root / "proc/self/cgroup").splitlines())
    own = {name: entry[2] for entry in entries if len(entry) == 3 for name in entry[1].split(",")}
    for line in _text(root / "proc/self/mountinfo").splitlines():
        match line.split():
            case [_, _, _, mounted, point, *_, "-", "cgroup2", _, _]:
                group = own.get("")
            case [_, _, _, mounted, point, *_, "-", "cgroup", _, options] if controller in options.split(","):
                group = own.get(controller)
            case _:
                continue
        if group is not None:
            # A container often has only its own group mounted, under a name that the host gave it.
            path = PurePosixPath(group)
            below = path.relative_to(mounted) if path.is_relative_to(mounted) else PurePosixPath()
            yield from (root / point.lstrip("/") / each for each in (below, *below.parents))


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def _numbers(path: Path) -> list[int]:
    """The positive numbers in a file. No limit is written as "max" or as -1."""
    return [int(word) for word in _text(path).split() if word.isdecimal() and int(word)]


def _stated(path: Path, name: str) -> int:
    lines = (line.partition(" ") for line in _text(path).splitlines())
    return next((int(value) for key, _, value in lines if key == name and value.isdecimal()), 0)

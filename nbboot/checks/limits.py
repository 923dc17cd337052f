"""The sizes past which nbboot refuses, and the check against available memory."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from nbboot.errors import InputError

MIN_ROWS = 8
MAX_FILE_BYTES = 500_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_CATEGORY_LEVELS = 500
MAX_CLASSES = 50
MAX_POLYNOMIAL_TERMS = 1_000
MAX_LEVELS = 200
CUBE_POINTS = 2_000
LARGEST = 1e140  # squares and their sums stay finite

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By a group's controller, "" in cgroup v2: its limit, its use, and the cache that it can drop.
GROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}
# The JavaScript engine in vl-convert reserves 64 GiB of addresses as it starts, and aborts the
# process if it cannot. Its threads and code take up to 2 GiB more.
PICTURE_ADDRESSES = 66 * 2**30


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse an array of `size` bytes that would take over half of the free memory."""
    free = free_memory()
    if size > free / 2:
        raise InputError(
            f"{what} would take {size / 1e9:,.1f} GB, more than half of the {free / 1e9:,.1f} GB "
            f"of free memory. {remedy}"
        )


def free_memory() -> float:
    """Bytes. psutil alone reports the host's memory, even inside a container."""
    limited = [_left_under("RLIMIT_AS", "vms"), _left_under("RLIMIT_DATA", "data")]
    return float(max(0, min(psutil.virtual_memory().available, *limited, *_left_in_groups())))


def address_limit() -> float:
    """Bytes that `ulimit -v` allows, or infinity."""
    return _limit("RLIMIT_AS")


def can_draw_pictures() -> bool:
    return _left_under("RLIMIT_AS", "vms") >= PICTURE_ADDRESSES


def _limit(name: str) -> float:
    if sys.platform != "linux":  # the others do not enforce these limits
        return math.inf
    soft, _ = psutil.Process().rlimit(getattr(psutil, name))
    return math.inf if soft == psutil.RLIM_INFINITY else float(soft)


def _left_under(name: str, use: str) -> float:
    limit = _limit(name)
    return limit - getattr(psutil.Process().memory_info(), use) if limit < math.inf else limit


def _left_in_groups() -> Iterator[int]:
    """Any group above ours may set the limit, and a container sees its own group as the root."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in GROUP_FILES:
            continue
        limit, use, cache = GROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = GROUPS / controller / group
            with suppress(OSError, ValueError):  # out of sight, or its limit is "max"
                left = int((folder / limit).read_text()) - int((folder / use).read_text())
                yield left + _counted(folder, cache)


def _counted(folder: Path, name: str) -> int:
    with suppress(OSError, KeyError):
        counts = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
        return int(counts[name])
    return 0

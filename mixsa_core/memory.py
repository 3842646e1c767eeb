"""How much main memory this process can still take."""

from __future__ import annotations

from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
# For cgroup versions 2 and 1: the limit, the use, and the statistic of file cache that can go.
LAYOUTS = (
    ("memory.max", "memory.current", "memory.stat", "inactive_file"),
    (
        "memory/memory.limit_in_bytes",
        "memory/memory.usage_in_bytes",
        "memory/memory.stat",
        "total_inactive_file",
    ),
)


def free_memory() -> int:
    """The least that the machine, a container and the process's own limit have left."""
    free = [psutil.virtual_memory().available]
    for limit, used, statistics, cache in LAYOUTS:
        try:
            most, taken = (int((CGROUPS / name).read_text()) for name in (limit, used))
            counts = dict(map(str.split, (CGROUPS / statistics).read_text().splitlines()))
        except (OSError, ValueError):  # There is no such container, or its limit is "max".
            continue
        free.append(most - taken + int(counts.get(cache, 0)))
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (most := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            free.append(most - process.memory_info().vms)
    return max(0, min(free))

"""How much memory this process may use."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def usable_memory() -> int:
    """In bytes: the least of the machine's memory, the process's `ulimit` and its container's quota."""
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(cap for cap in caps if cap != resource.RLIM_INFINITY), *_quotas()])


def _quotas() -> list[int]:
    """Of the process's control group and of those above it, which bind it too."""
    try:
        memberships = _MEMBERSHIPS.read_text().splitlines()
    except OSError:
        return []
    quotas = []
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers:  # Version 2 has one hierarchy for all controllers.
            root, name = _CONTROL_GROUPS, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = _CONTROL_GROUPS / "memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            # A container sees its own group as the root, and a group without a quota holds "max".
            with suppress(OSError, ValueError):
                quotas.append(int((root / folder / name).read_text()))
    return quotas


@cache
def reuse_freed_memory() -> None:
    """Have glibc keep a fit's buffers for the next, since faulting them in anew can take a third of its time.

    It keeps up to twice the largest block that was freed, if that is under 32 MiB. This one is never touched.
    """
    np.empty(30 << 20, np.uint8)

"""How much memory there is, and how much a user allows."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

from gramwalk.errors import GramwalkError, whole_number

SIZE = re.compile(r"(\d+(?:\.\d+)?) ?(?:(%)|([kmgt])i?b?|b)", re.IGNORECASE)
CONTROL_GROUPS = Path("/sys/fs/cgroup")
OWN_GROUPS = Path("/proc/self/cgroup")
# By the controller's name in version 2 and in version 1: the file with the limit, and the line on what is in use.
LIMITS = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def bytes_in(memory: int | str) -> int:
    """A number of bytes, or a size such as 500M, 1.5G or 80%. A kilobyte is 1,024 bytes."""
    if not isinstance(memory, str):
        return whole_number("memory", memory, 1)
    if not (match := SIZE.fullmatch(memory.strip())):
        raise GramwalkError(f"memory must be a size with its unit, such as 500M, 4G or 80%, not {memory!r:.40}.")
    amount, percent, prefix = match.groups()
    total = min([psutil.virtual_memory().total, *(limit for limit, _ in _group_limits())])
    return int(float(amount[:30]) * (total / 100 if percent else 1024 ** " kmgt".index((prefix or " ").lower())))


def spelled(size: float) -> str:
    """As `bytes_in` reads it, rounded up."""
    return f"{-int(-size // 2**20)}M"


def resident() -> int:
    return int(psutil.Process().memory_info().rss)


def available() -> int:
    """What this process can still take, by the machine, its container and `ulimit -v`."""
    rooms = [psutil.virtual_memory().available, *(limit - used for limit, used in _group_limits())]
    with suppress(AttributeError):  # not every system has this limit
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            rooms.append((limit - process.memory_info().vms) // 2)  # much address space is reserved and never used
    return int(min(rooms))


def _group_limits() -> list[tuple[int, int]]:
    """The limit and the use of each Linux control group above this process that has a limit."""
    limits = []
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller not in LIMITS:
            continue
        limit_file, in_use = LIMITS[controller]
        for ancestor in (Path(group), *Path(group).parents):
            folder = CONTROL_GROUPS / controller / ancestor.relative_to("/")
            with suppress(OSError, ValueError, KeyError):  # it is not visible from here, or its limit is "max"
                statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                limits.append((int((folder / limit_file).read_text()), int(statistics[in_use])))
    return limits

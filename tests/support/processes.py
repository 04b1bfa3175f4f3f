"""What /proc tells of the processes that a test started, as conditions to wait on."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from support import tools


def stat_fields(pid):
    """From the state on; nothing if the process is gone."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []


def is_alive(pid):
    return stat_fields(pid)[:1] not in ([], ["Z"])


def cpu_seconds(pid):
    return sum(map(int, stat_fields(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def wait_for_work(pid, seconds):
    """Until the process has used that much more CPU time."""
    goal = cpu_seconds(pid) + seconds
    tools.wait_for(lambda: cpu_seconds(pid) >= goal, "the workload to run")


def wait_until_asleep(process):
    """A program that has just started then waits for its link."""
    tools.wait_for(lambda: stat_fields(process.pid)[0] == "S", "the program to wait")


def pid_in(path):
    """Waits for a workload's `echo $$ >path`."""
    return int(tools.wait_for(lambda: path.exists() and path.read_text(), path.name))


def those_in(folder):
    """The other processes with this working folder."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(process.name) != os.getpid() and (process / "cwd").readlink() == folder:
                yield int(process.name)


def end_those_in(folder):
    """A workload outlives a recording that fails. It is known by its working folder."""
    for pid in those_in(folder):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)

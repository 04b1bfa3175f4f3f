"""The desk's memory under --switch-output, for a run and for one eight times as long."""

import sys
import tempfile
from pathlib import Path

from support import tools
from support.verdicts import Verdicts

row = Verdicts()


def rotate(folder, programs):
    """The desk's peak memory in KiB, and its closing line."""
    tools.run(tools.agent(tools.native_arch()), "record", "-e", "cpu-clock", "-F", 4000, "-g", "-m",
              "32M", "-o", "run.cap", "--", "sh", "-c",
              f"for i in $(seq {programs}); do /bin/true; done", cwd=folder, timeout=900)
    said = tools.run("/usr/bin/time", "-f", "%M", tools.host_program(), "receive", "run.cap",
                     "--switch-output", "1M", "--switch-max-files", 3, cwd=folder, timeout=900)
    *_, closing, peak = said.stderr.splitlines()
    return int(peak), closing.removeprefix("phost: ")


def main():
    peaks = []
    for programs in 3000, 24000:
        with tempfile.TemporaryDirectory() as folder:
            peak, said = rotate(folder, programs)
            left = len(list(Path(folder).glob("perf.data*")))
        peaks.append(peak)
        row(left <= 3, f"{programs} programs: {peak / 1024:.1f} MiB, {left} files left; {said}")
    row(peaks[1] < 1.5 * peaks[0], f"eight times as long takes {peaks[1] / peaks[0]:.2f} times "
                                   "the memory (limit 1.5)")
    return row.status()


if __name__ == "__main__":
    sys.exit(main())

"""Both ends of a recording, for the tests of links."""

import subprocess

import pytest

from support import reports, tools
from support.relay import closing

SPLIT = {"leaf_sixty": 60, "leaf_thirty": 30, "leaf_ten": 10}


class Ends:
    """Starts programs in one folder, and ends what is left of them."""

    def __init__(self, phost, ptarget, folder):
        self.phost, self.ptarget, self.folder = phost, ptarget, folder
        self.data, self.part = folder / "perf.data", folder / "perf.data.part"
        self.processes = []

    def _start(self, program, *arguments, **options):
        """Standard error goes to a file, where it can be read at any time and never blocks."""
        log = self.folder / f"stderr-{len(self.processes)}"
        with open(log, "w") as stderr:
            process = program.start(*arguments, **{"cwd": self.folder, "stderr": stderr, **options})
        process.said = lambda: log.read_text(errors="replace")
        self.processes.append(process)
        return process

    def desk(self, link, *arguments, **options):
        return self._start(self.phost, "receive", link, *arguments, **options)

    def agent(self, link, *arguments, event="cpu-clock", **options):
        return self._start(self.ptarget, "record", "-e", event, "-o", link, *arguments, **options)

    def wait_for_data(self, size=9000):
        """Up to the first 6 KB or so describe the system."""
        tools.wait_for(lambda: self.part.exists() and self.part.stat().st_size >= size, "data")

    def assert_whole(self, desk):
        assert finish(desk).lost == 0, desk.said()
        assert "LOST" not in reports.record_counts(
            self.phost("report", "--stats", "-i", self.data).stdout)

    def close(self):
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.communicate(timeout=1)
            except (subprocess.TimeoutExpired, ValueError):
                process.kill()
                process.wait()


def finish(process, status=0):
    """Waits for a process of Ends, and returns the counts of its closing line."""
    assert process.wait(timeout=200) == status, process.said()
    return closing(process.said())


def samples_in(program, data):
    return reports.record_counts(program("report", "--stats", "-i", data).stdout).get("SAMPLE", 0)


def shares_in(program, data, *options):
    return reports.shares(program("report", "--stdio", "--no-children", "-g", "none", "--sort",
                                  "sym", "-i", data, *options).stdout)


def assert_stock_perf_agrees(phost, data, samples, *options):
    assert samples_in(phost, data) == samples_in(reports.perf, data) == samples
    ours, theirs = shares_in(phost, data, *options), shares_in(reports.perf, data, *options)
    assert {name: theirs[name] for name in SPLIT} == \
        pytest.approx({name: ours[name] for name in SPLIT}, abs=0.02)


def assert_same_records(phost, data, line_bytes):
    """perf.data has exactly the records of the stream as it left the agent."""
    tapped = data.with_name("tapped.cap")
    tapped.write_bytes(line_bytes)
    phost("receive", tapped, "-o", data.with_name("tapped.data"))
    assert data.read_bytes() == data.with_name("tapped.data").read_bytes()

"""The filters that all commands share."""

import pytest

from support import perfdata, reports
from support.named import Named
from support.perfdata import PerfData
from support.samples import samples


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Sample N has the period N and the time N seconds, for N from 1 to 11."""
    data = PerfData(cpus=True)
    events = data.event("cpu-clock:u"), data.event("page-faults")
    for pid, name in ((7, "odd"), (8, "even")):
        data.comm(pid, name, time=1)
        data.fork(pid, pid + 10, pid, time=1)
        data.mmap(pid, 0x1000, 0x1000, "/lib/low.so", time=1)
        data.mmap(pid, 0x2000, 0x1000, "/lib/high.so", time=1)
    for n in range(1, 12):
        pid = 8 - n % 2
        data.sample(events[n == 11], pid, 0x1000 + n * 0x200, period=n, time=n * 10**9, cpu=n % 4,
                    tid=pid + 10 * (n > 8))
    data.sections = {perfdata.CPU_COUNTS: data.pack("II", 4, 4),
                     perfdata.SAMPLE_TIME: data.pack("QQ", 10**9, 11 * 10**9)}
    return data.write(tmp_path_factory.mktemp("filters") / "perf.data")


@pytest.mark.parametrize("options, expected", [
    (["-C", "0,2-3"], [2, 3, 4, 6, 7, 8, 10, 11]),
    (["-c", "even"], [2, 4, 6, 8, 10]),
    (["--comms", "nobody"], []),
    (["--dsos", "high.so"], [8, 9, 10, 11]),
    (["--dsos", "/lib/high.so, other"], [8, 9, 10, 11]),
    (["--symbols", "f(int, char),0x0000000000000400"], [2, 10]),
    (["--pid", "8"], [2, 4, 6, 8, 10]),
    (["--tid", "17,18"], [9, 10, 11]),
    (["--event", "page-faults"], [11]),
    (["--event", "cpu-clock", "--pid", "7", "-C", "1"], [1, 5, 9]),
    (["--time", "2,4"], [2, 3, 4]),
    (["--time", "2.000000001,3.5"], [3]),
    (["--time", ",2 9.5,"], [1, 2, 10, 11]),
    (["--time", "20%/2"], [3, 4]),
    (["--time", "0%-10%,80%-100%"], [1, 9, 10, 11]),
])
def test_a_filter_selects(phost, path, options, expected):
    assert [s.period for s in samples(phost, path, *options)] == expected


def test_a_list_may_come_from_a_file(phost, path, tmp_path):
    (tmp_path / "names").write_bytes(b"\xef\xbb\xbfeven\r\n\r\n  other\r\n")
    assert len(samples(phost, path, "-c", f"file://{tmp_path}/names")) == 5


@pytest.mark.parametrize("size, complaint", [(700 << 20, "16 MiB at most"), (1 << 40, "16 MiB"),
                                             (1000, "NUL bytes")])
def test_a_disk_image_is_no_list(phost, path, tmp_path, size, complaint):
    with open(tmp_path / "image", "wb") as image:
        image.truncate(size)
    result = phost("report", "-i", path, "-S", f"file://{tmp_path}/image", check=False)
    assert result.returncode == 2 and complaint in result.stderr and "/image" in result.stderr


def test_a_list_may_be_as_long_as_stated(phost, path, tmp_path):
    (tmp_path / "names").write_bytes(b"even".rjust(16 << 20, b"\n"))
    assert len(samples(phost, path, "-c", f"file://{tmp_path}/names")) == 5


@pytest.mark.parametrize("options", [["-C", "1"], ["-c", "even"], ["--time", "2,5"],
                                     ["--dsos", "high.so"], ["--pid", "7"]])
def test_shares_under_a_filter_are_perfs(phost, path, options):
    command = ("report", "--stdio", "--sort", "comm,dso", "-t", reports.SEPARATOR, "-i", path)
    ours, theirs = ([[row[0] for row in table.rows] for table in
                     reports.tables(program(*command, *options).stdout)]
                    for program in (phost, reports.perf))
    assert ours == theirs != []


@pytest.mark.parametrize("option, value", [
    ("--cpu", "3-1"), ("--cpu", "x"), ("--pid", "-5"), ("--tid", ","), ("--time", "5,2"),
    ("--time", "1.5s"), ("--time", ""), ("--time", "10%/11"), ("--time", "10%/0"),
    ("--time", "30%-20%"), ("--time", "9" * 30), ("--comms", "file:///no/such/file")])
def test_a_malformed_filter_is_a_usage_error(phost, path, option, value):
    result = phost("report", "--stdio", "-i", path, f"{option}={value}", check=False)
    assert result.returncode == 2 and option in result.stderr


@pytest.mark.parametrize("options, advice", [
    (["--event", "cycles"], "it has cpu-clock"), (["-C", "0"], "--sample-cpu"),
    (["--time", "10%"], "in seconds")])
def test_a_filter_that_the_recording_cannot_answer(phost, tmp_path, options, advice):
    data = PerfData()
    data.sample(data.event("cpu-clock"), 7, 0x1000)
    result = phost("report", "--stdio", "-i", data.write(tmp_path / "x"), *options, check=False)
    assert result.returncode == 1 and advice in result.stderr


def test_the_callers_of_a_chosen_function_keep_their_names(phost, tmp_path):
    app = Named(tmp_path, ["main", "work"])
    app.add("main;work")
    report = phost("report", "--stdio", "-g", "none", "-S", "work", *app.arguments()).stdout
    assert reports.shares(report) == {"main": 100, "work": 100}

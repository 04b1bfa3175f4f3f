"""`phost report` on recordings whose every sample is known."""

import json
import os
import re

import pytest

from support import perfdata, reports, staged
from support.perfdata import PerfData
from support.reports import perf
from support.staged import PID, stack

FLAT = ("--no-children", "-g", "none")
HOSTILE = b'a\x1b[2J\n"<\\\xff'
HOSTILE_SHOWN = 'a?[2J?"<\\?'


@pytest.fixture
def report(phost, tmp_path):
    def run(data, *options, **more):
        return phost("report", "-i", data.write(tmp_path / "perf.data"), *options, **more)

    return run


def rows(result):
    return [line.split() for line in reports.body(result.stdout) if line]


def two_events(grouped):
    data = PerfData()
    clock, faults = data.event("cpu-clock"), data.event("page-faults")
    if grouped:
        data.group(clock, faults)
    staged.start(data)
    for event, name, period in ((clock, "outer", 3), (clock, "main", 1), (faults, "main", 9),
                                (faults, "leaf_ten", 1)):
        data.sample(event, PID, stack(name), period=period)
    return data


def test_layout(report):
    assert report(staged.split(chains=False)).stdout == """\
#
# Total Lost Samples: 0
#
# Samples: 10  of event 'cpu-clock'
# Event count (approx.): 1000
#
# Overhead  Command  Shared Object  Symbol         \n\
# ........  .......  .............  ...............
#
    60.00%  split    split          [.] leaf_sixty
    30.00%  split    split          [.] leaf_thirty
    10.00%  split    split          [.] leaf_ten


"""


@pytest.mark.parametrize("options", [
    "", "--no-children", "-g none", "-G --no-children", "-g callee", "-s sym -g callee", "-s comm",
    "--no-children --sort sym", "--no-children --sort dso", "-g graph,5,caller",
    "-g graph,0,callee",
    "--no-children -g fractal,10,callee", "--no-children -g fractal,0,caller", "-g fractal",
    "--no-children -g flat,1", "--no-children -g folded,0,caller,count", "-g folded,2,period",
    "-n --show-total-period -g none", "--percent-limit 20",
    "-g none -t , -n", "-g none --no-children -F sample,overhead,sym", "-g none -c split",
    "-g none --no-children -S outer,main --percentage relative", "-g none -w 10,10,4,0,8",
    "--hierarchy -g none", "--max-stack 2 --no-children", "-g none --no-children --sort srcline",
])
def test_text_is_perfs(phost, tmp_path, options):
    path = staged.tangle(1).write(tmp_path / "perf.data")
    ours, theirs = (program("report", "-i", path, "--stdio", "--no-inline", *options.split()).stdout
                    for program in (phost, perf))
    assert reports.body(ours) == reports.body(theirs)
    assert set(ours.splitlines()) <= set(theirs.splitlines()) or "--hierarchy" in options


@pytest.mark.parametrize("leftover", [0x55, 0xaa])
def test_what_the_heap_held_before_changes_no_report(phost, tmp_path, leftover):
    path = staged.tangle(1).write(tmp_path / "perf.data")
    # The C library fills each new block with this byte's complement, if its cache is off.
    dirty = {**os.environ,
             "GLIBC_TUNABLES": f"glibc.malloc.tcache_count=0:glibc.malloc.perturb={leftover}"}
    ours, theirs = (program("report", "-i", path, "--stdio", "-g", "fractal", env=dirty).stdout
                    for program in (phost, perf))
    assert "--[...]\n" in ours
    assert reports.body(ours) == reports.body(theirs)


@pytest.mark.parametrize("order", ["caller", "callee"])
def test_equal_entries_stand_in_perfs_order(phost, tmp_path, order):
    options = ["report", "--stdio", "-g", order, "-i", staged.split().write(tmp_path / "perf.data")]
    assert reports.body(phost(*options).stdout) == reports.body(perf(*options).stdout)


def test_recursion_counts_once_in_children(report):
    data = staged.split()
    data.sample(data.events[0], PID, stack("main outer middle_a outer middle_a"), period=1000)
    shares = reports.shares(report(data, "-g", "none").stdout)
    assert (shares["outer"], shares["middle_a"]) == (100, 80)


def test_process_thread_and_cpu_keys(report):
    data = PerfData(cpus=True)
    event = data.event("cpu-clock")
    staged.start(data)
    data.fork(PID, 8, PID)
    data.comm(PID, "worker", tid=8)
    data.sample(event, PID, stack("main"), period=3, tid=8, cpu=1)
    data.sample(event, PID, stack("main"), period=1)
    assert rows(report(data, "--sort", "pid")) == [["100.00%", "7:split"]]
    assert rows(report(data, "--sort", "tid,cpu")) == [["75.00%", "8:worker", "001"],
                                                       ["25.00%", "7:split", "000"]]


def test_each_event_has_its_table(report):
    assert reports.tables(report(two_events(False), "-t", ",", "-s", "sym").stdout, ",") == [
        ("cpu-clock", [["75.00%", "[.] outer"], ["25.00%", "[.] main"]]),
        ("page-faults", [["90.00%", "[.] main"], ["10.00%", "[.] leaf_ten"]])]


@pytest.mark.parametrize("grouped", [False, True])
def test_group_is_side_by_side_and_sorted_by_the_leader(report, tmp_path, grouped):
    result = report(two_events(grouped), "--group", "-s", "sym")
    assert rows(result) == [["75.00%", "0.00%", "[.]", "outer"],
                            ["25.00%", "90.00%", "[.]", "main"],
                            ["0.00%", "10.00%", "[.]", "leaf_ten"]]
    theirs = perf("report", "-i", tmp_path / "perf.data", "--stdio", "--group", "-s", "sym").stdout
    assert reports.body(result.stdout) == reports.body(theirs)


def test_leader_sampling_gives_each_member_its_gain(report):
    data = PerfData()
    clock, faults = (data.event(name, fields=perfdata.SAMPLE_READ,
                                read_format=perfdata.FORMAT_ID | perfdata.FORMAT_GROUP)
                     for name in ("cpu-clock", "page-faults"))
    data.group(clock, faults)
    staged.start(data)
    data.sample(clock, PID, stack("main"), read=(2, 100, clock.id, 9, faults.id))
    data.sample(clock, PID, stack("outer"), read=(2, 400, clock.id, 10, faults.id))
    assert rows(report(data, "--group", "-F", "period,sym")) == [["300", "1", "[.]", "outer"],
                                                                 ["100", "9", "[.]", "main"]]


def test_off_cpu_time_stands_beside_time_on_the_cpu(report):
    data, ms = PerfData(), 10**6
    clock = data.event("cpu-clock", chains=True)
    switches = data.event("off-cpu", chains=True, flags=[perfdata.CONTEXT_SWITCH])
    staged.start(data)
    data.sample(clock, PID, stack("main leaf_thirty"), period=30 * ms)
    for path, misc, length in (("main leaf_sixty", 0, 60), ("main leaf_thirty",
                                                            perfdata.MISC_PREEMPT, 10)):
        data.sample(switches, PID, stack(path))
        data.switch(PID, perfdata.MISC_SWITCH_OUT | misc, time=data.time)
        data.switch(PID, time=data.time + length * ms)
    result = report(data, *FLAT, "-s", "sym")
    assert rows(result)[:2] == [["60.00%", "0.00%", "60.00%", "0.00%", "[.]", "leaf_sixty"],
                                ["40.00%", "30.00%", "0.00%", "10.00%", "[.]", "leaf_thirty"]]
    assert re.search(r"# blocked +0.060000 s +60.00%", result.stdout)
    assert re.search(r"# +all +on-cpu +blocked +preempt\n", result.stdout)
    blocked = report(data, "--event", "blocked", "--no-children", "-g", "folded", "-s", "sym")
    assert rows(blocked) == [["100.00%", "[.]", "leaf_sixty"], ["100.00%", "leaf_sixty;main"]]


def test_a_clean_profile_has_no_closing_section(report):
    assert report(staged.split()).stdout.endswith("\n\n")


def test_the_closing_section_names_each_limit(report):
    data = staged.split(chains=False)
    data.lost(5)
    data.throttle()
    data.mmap(PID, 0x2000, 0x1000, "/no/such/lib.so")
    for address in (0x2010, 0x2010, 0x2020, staged.NOWHERE, staged.NOWHERE):
        data.sample(data.events[0], PID, address, period=100)
    closing = report(data).stdout.split("\n\n\n")[-1]
    assert "Lost in the kernel: at least 5 samples (25.00%)" in closing
    assert "throttled sampling 1 time" in closing
    assert "Unresolved: 33.33%" in closing
    assert re.search(r"20.00%  lib.so: .*--symfs", closing)
    assert "13.33%  [unknown]: no recorded mapping" in closing


def test_a_sample_with_an_unknown_id_is_counted(report):
    data = two_events(False)
    data.sample(data.events[0], PID, stack("main"), id=999)
    assert "1 sample with an unknown id" in report(data).stdout
    assert re.search(r"unknown id\] stats:\n +SAMPLE events: +1\n", report(data, "--stats").stdout)
    assert json.loads(report(data, "--json").stdout)["trust"]["unknown_ids"] == 1


def test_an_empty_report_says_why(report):
    data = PerfData()
    data.event("cpu-clock")
    assert report(data).stderr.endswith("perf.data has no samples\n")
    assert json.loads(report(data, "--json").stdout)["tables"] == []
    assert "no samples that pass the filters" in report(staged.split(), "-c", "other").stderr


def test_json(report):
    document = json.loads(report(staged.split(), "--json", "--no-children", "-s", "pid,sym").stdout)
    (table,) = document["tables"]
    assert (table["event"], table["samples"], table["period"]) == ("cpu-clock", 10, 1000)
    first = table["entries"][0]
    node, names = first.pop("calls"), []
    assert first == {"pid": PID, "symbol": "leaf_sixty", "kernel": False, "percent": 60,
                     "samples": 6, "period": 600}
    while node:
        names.append(node[0]["symbol"])
        node = node[0]["calls"]
    assert names == ["leaf_sixty", "middle_a", "outer", "main"]
    grouped = json.loads(report(two_events(True), "--json", "--group").stdout)["tables"][0]
    assert [column["period"] for column in grouped["entries"][1]["group"]] == [1, 9]


def counted_threads(read_format):
    data = PerfData()
    clock, faults = (data.event(name, read_format=read_format)
                     for name in ("cpu-clock", "page-faults"))
    staged.start(data)
    data.sample(clock, PID, stack("main"))
    for event, tid, value in ((clock, 8, 100), (clock, 8, 20), (faults, 8, 3), (faults, 9, 4)):
        extras = [word for bit, word in ((1, 55), (2, 44), (4, event.id)) if read_format & bit]
        data.read(event, PID, tid, [value, *extras])
    return data


def test_thread_counts_are_summed_over_cpus(report):
    data = counted_threads(7)
    assert report(data, "-T").stdout.endswith("# PID  TID  cpu-clock  page-faults\n"
                                              "    7    8        120            3\n"
                                              "    7    9          0            4\n")
    threads = json.loads(report(data, "-T", "--json").stdout)["threads"]
    assert [[count["count"] for count in thread["counts"]] for thread in threads] == [[120, 3],
                                                                                      [0, 4]]
    assert "record with -s" in report(staged.split(), "-T").stderr


@pytest.mark.parametrize("read_format, lines", [
    (0, ""), (2, "... time running : 44\n"),
    (7, "... time enabled : 55\n... time running : 44\n... id           : 100\n")])
def test_dump_shows_what_a_read_record_holds(report, read_format, lines):
    assert f"]: PERF_RECORD_READ: 7 8 cpu-clock 100\n{lines}\n" in report(
        counted_threads(read_format), "-D").stdout


@pytest.mark.parametrize("option", ["-D", "--stats"])
def test_records_are_printed_as_perf_does(phost, tmp_path, option):
    path = staged.split(cpus=True).write(tmp_path / "perf.data")
    ours, theirs = (program("report", "-i", path, option).stdout for program in (phost, perf))
    assert reports.body(ours) == reports.body(theirs)


def test_header(report):
    text = report(two_events(True), "--header").stdout
    assert "# hostname : board\n" in text and "# group: {cpu-clock,page-faults}\n" in text
    assert text.startswith(report(two_events(True), "--header-only").stdout[:11])
    assert not reports.body(report(two_events(True), "--header-only").stdout)


@pytest.mark.parametrize("command", [
    "report --header", "report -D", "report --stats", "report -T --group", "report --json",
    "script --show-task-events --show-mmap-events", "script --lines -U", "evlist -g",
    "buildid-list"])
def test_names_stay_text(phost, tmp_path, command):
    data = PerfData(hostname=HOSTILE)
    event = data.event(HOSTILE, chains=True)
    data.build_id(b"/" + HOSTILE, "ab" * 20)
    data.comm(PID, HOSTILE)
    data.mmap(PID, 0x1000, 0x1000, b"/" + HOSTILE)
    data.sample(event, PID, [0x1010, 0x1020])
    result = phost(*command.split(), "-i", data.write(tmp_path / "perf.data"), text=False)
    text = (result.stdout + result.stderr).decode()
    assert not re.search(r"[\x00-\x08\x0b-\x1f]", text)
    if "--json" in command:
        assert json.loads(result.stdout)["tables"][0]["entries"][0]["comm"] == HOSTILE_SHOWN
    else:
        assert HOSTILE_SHOWN in text


@pytest.mark.parametrize("options, named", [
    ("--sort comm,colour", "'colour'"), ("-g tree", "'tree'"), ("-g graph,101", "'101'"),
    ("-F mass", "'mass'"), ("--percent-limit nan", "'nan'"), ("--percentage all", "'all'"),
    ("-w 3,x", "'x'"), ("-t .", "-t"), ("--json -D", "--json")])
def test_a_bad_option_is_named_before_the_input_is_opened(phost, options, named):
    result = phost("report", "-i", "/no/such/file", *options.split(), check=False)
    assert result.returncode == 2 and named in result.stderr and not result.stdout


@pytest.mark.parametrize("command", ["report", "script"])
def test_a_full_disk_is_a_failure(phost, tmp_path, command):
    with open("/dev/full", "w") as full:
        result = phost(command, "-i", staged.split().write(tmp_path / "perf.data"), stdout=full,
                       check=False)
    assert result.returncode == 1 and "standard output" in result.stderr

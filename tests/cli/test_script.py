"""`phost script`, `evlist` and `buildid-list` on recordings whose every sample is known."""

import select
import subprocess

import pytest

from support import perfdata, staged
from support.perfdata import PerfData
from support.reports import perf
from support.staged import PID, stack


@pytest.fixture
def run(phost, tmp_path):
    def command(name, data, *options, **more):
        return phost(name, "-i", data.write(tmp_path / "perf.data"), *options, **more)

    return command


@pytest.mark.parametrize("chains", [False, True])
@pytest.mark.parametrize("options", [
    "", "-G", "-F +pid", "-F -period,-dso", "-F comm,tid,time,ip,sym", "-F pid,cpu,event,ip,dso",
    "-F +misc", "-F sw:comm,period", "--ns", "--reltime", "--deltatime", "--max-stack 2",
    "--show-task-events --show-mmap-events", "-S leaf_ten", "-F ip",
])
def test_text_is_perfs(phost, tmp_path, options, chains):
    data = staged.split(chains, cpus=True)
    data.sample(data.events[0], PID, stack("main ?"))
    path = data.write(tmp_path / "perf.data")
    ours, theirs = (program("script", "-i", path, "--no-inline", *options.split()).stdout
                    for program in (phost, perf))
    assert ours == theirs


def test_source_lines(run):
    lines = run("script", staged.split(), "-F", "ip,sym,srcline").stdout.splitlines()
    assert lines[1].endswith(" leaf_sixty") and lines[2].startswith("  split.c:1")


def test_a_line_a_frame(run):
    data = PerfData()
    event = data.event("cpu-clock", chains=True)
    staged.start(data)
    data.sample(event, PID, stack("main ? outer"), time=2_000_001_999)
    data.sample(event, PID, stack("?"))
    data.sample(event, PID, stack("main"))
    path, addresses = staged.program()
    main, outer = (f"cpu-clock: {addresses[name] + 4:x} {name} ({path})"
                   for name in ("main", "outer"))
    assert run("script", data, "--lines").stdout == (
        f"split-7 2.000001: {outer}\nsplit-7 2.000001: {main}\n\nsplit-7 2.002001: {main}\n")
    assert run("script", data, "--lines", "-U").stdout.count(": 666 [unknown] ([unknown])\n") == 2


def test_lines_without_chains_have_no_blank_between(run):
    lines = run("script", staged.split(cpus=True), "--lines", "-G").stdout.splitlines()
    assert len(lines) == 10 and all(line.startswith("split-7 [000] 1.0") for line in lines)


def test_debug_mode_counts_lost_and_misordered_samples(run):
    data = staged.split()
    data.lost(4)
    for _ in range(3):
        data.round()
    data.sample(data.events[0], PID, stack("main"), time=5)
    assert run("script", data, "-d").stdout == "Misordered timestamps: 1\nLost events: 4\n"
    assert "4 samples were lost" in run("script", data).stderr


def test_samples_from_a_pipe_are_printed_before_it_ends(phost):
    data = staged.split(chains=False)
    for _ in range(3):
        data.round()
    with phost.start("script", stdin=subprocess.PIPE, text=False) as script:
        try:
            script.stdin.write(data.pipe_bytes())
            script.stdin.flush()
            assert select.select([script.stdout], [], [], 60)[0]
            assert b" leaf_sixty+0x4 " in script.stdout.readline()
        finally:
            script.kill()


def test_a_full_disk_ends_the_reading_of_a_pipe(phost):
    data = staged.split(chains=False)
    for _ in range(3):
        data.round()
    with open("/dev/full", "w") as full, \
            phost.start("script", stdin=subprocess.PIPE, stdout=full, text=False) as script:
        try:
            script.stdin.write(data.pipe_bytes())
            script.stdin.flush()
            assert script.wait(60) == 1
            assert b"standard output" in script.stderr.read()
        finally:
            script.kill()


def test_derived_events_are_printed_only_when_named(run):
    data = PerfData()
    switches = data.event("off-cpu", flags=[perfdata.CONTEXT_SWITCH])
    staged.start(data)
    data.sample(switches, PID, stack("main"))
    data.switch(PID)
    fields = ("-F", "period,event")
    assert run("script", data, *fields).stdout.split() == ["1", "off-cpu-switches:"]
    assert run("script", data, *fields, "--event", "blocked").stdout.split() == ["1000000",
                                                                                 "blocked:"]


@pytest.mark.parametrize("big_endian", [False, True])
def test_tracepoint_fields(run, big_endian):
    data = staged.tracepoint(b"a\x1b[m\nb", big_endian=big_endian)
    assert run("script", data).stdout.endswith(" demo:wake: comm=a?[m?b prio=-5 why=timer\n")
    assert run("evlist", data, "--trace-fields").stdout == (
        "demo:wake: trace_fields: comm,prio,why\n")


@pytest.mark.parametrize("print_format", [
    '"%d", 5 / REC->prio', '"%d", 5 % 0', '"%999999999d", 1', '"%*d", 2000000000, 1',
    '"%s", __print_hex(REC->comm, 99999999)', '"%s", __print_array(REC->comm, 99999999, 8)',
    '"%d", REC->comm[99999999]', '"%d", ' + "(" * 100000, '"%d", ' + "!" * 100000,
], ids=lambda text: text[:30])
def test_a_format_that_would_fault_gives_the_plain_fields(run, print_format):
    data = staged.tracepoint(print_format=print_format, prio=0)
    assert run("script", data).stdout.endswith(" comm=init prio=0 why=timer\n")


def test_a_format_may_divide(run):
    data = staged.tracepoint(print_format='"%03d%%", 50 / REC->prio', prio=2)
    assert run("script", data).stdout.endswith(": 025%\n")


@pytest.mark.parametrize("rest", ["", "\n", "]", ";\toffset:"])
def test_a_format_that_breaks_off_is_not_used(run, monkeypatch, rest):
    monkeypatch.setattr(staged, "WAKEUP_FORMAT", staged.WAKEUP_FORMAT.split("char[")[0] + "char[")
    assert "has no format" in run("script", staged.tracepoint(print_format=rest)).stdout


def test_a_tracepoint_without_a_format_says_so(run):
    data = PerfData()
    event = data.event("sched:gone", type=perfdata.TRACEPOINT, config=9, fields=perfdata.RAW)
    data.sample(event, PID, 0x10, raw=bytes(20))
    assert "sched:gone: [the recording has no format" in run("script", data).stdout


@pytest.mark.parametrize("options, status, named", [
    ("-F colour", 2, "'colour'"), ("-F comm,+pid", 2, "not both"), ("-F disk:comm", 2, "'disk'"),
    ("--lines -F comm", 2, "--lines"), ("-F cpu", 1, "no 'cpu' field")])
def test_bad_fields_are_named(run, options, status, named):
    result = run("script", staged.split(), *options.split(), check=False)
    assert result.returncode == status and named in result.stderr and not result.stdout


@pytest.mark.parametrize("command", ["evlist", "evlist -v", "evlist -g", "evlist -F",
                                     "buildid-list"])
def test_listings_are_perfs(phost, tmp_path, command):
    data = PerfData()
    data.group(data.event("cpu-clock", chains=True), data.event("page-faults", chains=True))
    data.event("cs", chains=True)
    data.comm(PID, "app")
    data.build_id("[kernel.kallsyms]", "12" * 20, kernel=True)
    data.build_id("/bin/app", "ab" * 20)
    path = data.write(tmp_path / "perf.data")
    assert phost(*command.split(), "-i", path).stdout == perf(*command.split(), "-i", path).stdout


def test_build_ids_of_the_kernel_and_of_files_with_samples(run):
    data = PerfData()
    event = data.event("cpu-clock")
    assert run("buildid-list", data, "-k", check=False).returncode == 1
    data.build_id("[kernel.kallsyms]", "12" * 20, kernel=True)
    for number, name in enumerate(("/bin/hot", "/bin/cold"), 1):
        data.build_id(name, f"a{number}" * 20)
        data.mmap(PID, number << 12, 1 << 12, name)
    data.sample(event, PID, 0x1010)
    assert run("buildid-list", data, "-k").stdout == "12" * 20 + "\n"
    assert run("buildid-list", data, "-H").stdout == "a1" * 20 + " /bin/hot\n"

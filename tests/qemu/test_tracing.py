"""record --filter, --probe and --lock on the ARM board, whose kernel has tracepoints."""

import re
import shutil
import signal

import pytest

from support import reports, tools
from support.board import profiling_board

DEFINITIONS = "/sys/kernel/tracing/uprobe_events"
FOREIGN = "p:theirs/kept /job/split:0x00000000\n"


def perf_root(folder):
    """Debian's perf with just the libraries that it loads: all of its dependencies fill the RAM."""
    whole = tools.debian_binary("linux-perf", "armv7")
    listed = tools.run(*tools.qemu_user("armv7"), "-L", whole, "-E", "LD_TRACE_LOADED_OBJECTS=1",
                       whole / "usr/bin/perf").stdout
    for path in ["usr/bin/perf", *re.findall(r"\s/(\S+) \(", listed)]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(whole / path, folder / path)
    return folder


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    """It has stock perf, and somebody else has defined a probe on it."""
    roots = [perf_root(tmp_path_factory.mktemp("perf"))]
    with profiling_board("armv7", roots=roots, console=True, icount=2) as board:
        board.put(program())
        board.sh(f"mount -t tracefs none /sys/kernel/tracing; echo '{FOREIGN}' >{DEFINITIONS}")
        yield board


def program(flags="-O2"):
    return tools.compile_program("armv7", "calls.c", f"-g -marm {flags}")


def record(phost, arm, tmp_path, *words):
    output = arm.run("ptarget", "record", *words).stdout
    phost("receive", arm.get("ptarget.cap", tmp_path / "ptarget.cap"), "-o", tmp_path / "perf.data")
    return tmp_path / "perf.data", output


def located(phost, arm, probe):
    return phost("probe", "--symfs", arm.root, probe).stdout.strip()


def definitions(arm):
    return arm.read(DEFINITIONS).decode()


def calls(phost, recording, function):
    """Each call's duration and depth, in the order of their ends."""
    text = phost("script", "-i", recording, "--event", f"calls:{function}", "-G").stdout
    return [(int(period), int(depth))
            for period, depth in re.findall(r" (\d+) +calls:.*depth=(\d+)", text)]


def assert_measured(phost, recording, output):
    bounds = re.findall(r"^(\d+) (\d+)\r?$", output, re.M)
    durations = [period for period, _ in calls(phost, recording, "measured")]
    assert len(durations) == len(bounds) == 6
    assert all(int(least) < each < int(most) for each, (least, most) in zip(durations, bounds))


def test_each_filter_is_for_the_event_before_it(phost, arm, tmp_path):
    phost("record", "--console", f"{arm.console},115200", "--remote-dir", "/job", "-e",
          "raw_syscalls:sys_enter", "--filter", "id == 4", "-e", "sched:sched_process_fork", "-e",
          "raw_syscalls:sys_exit", "--filter", "id == 4 && ret == 3", "--", "sh", "-c",
          "echo ab >/dev/null; (echo abcd >/dev/null); (echo cd >/dev/null); true", cwd=tmp_path)
    text = phost("script", cwd=tmp_path).stdout
    assert re.findall(r"sys_enter: NR (\d+)", text) == ["4"] * 3
    assert re.findall(r"sys_exit: NR (.*)", text) == ["4 = 3"] * 2
    assert text.count("sched_process_fork") == 2


def test_stat_counts_what_passes_a_filter(arm):
    result = arm.run("ptarget", "stat", "-x,", "--filter", "id == 4", "-e",
                     "raw_syscalls:sys_enter", "--", "sh", "-c", "echo; echo")
    assert result.stderr.startswith("2,")


@pytest.mark.parametrize("words, message", [
    ("-e sched:sched_switch --filter nothing==1", "refuses --filter 'nothing==1'"),
    ("-e cs --filter id==1", "must follow an -e with a tracepoint"),
    ("--filter id==1", "must follow an -e with a tracepoint"),
    ("-e sched:sched_switch --filter a==1 --filter b==1", "join them with &&"),
    ("--probe calls", "takes FILE:FUNCTION"),
    ("--probe /nowhere:main", "No such file"),
    ("--probe /job/calls:absent", "phost probe --symfs ROOT '/job/calls:absent'"),
    ("--probe /job/job.sql:main", "no ELF file"),
    ("--probe /job/calls:in_thumb", "can't probe Thumb code"),
    ("--probe /job/calls:called_from_thumb", "might crash the program"),
    ("--probe /job/calls:main", "might crash the program"),
    ("--probe /job/calls:measured@0x8,1,r0x8", "takes FILE:FUNCTION"),
    ("--probe /job/job.sql:{measured}", "no ELF file"),
    ("--probe /job:{measured}", "no ELF file"),
    ("--probe /job/calls:{measured} --probe /job/split:{measured}", "of another build"),
    ("--probe /job/calls:{measured},r0x8", "no code is at that address"),
    (" --probe /job/calls:{measured}" * 3 + " --probe /job/calls:{measured}" + ",r{entry}" * 27,
     "probe fewer functions"),
    ("--probe /job/calls:{measured} -o /nowhere/file", "/nowhere/file"),
])
def test_what_is_refused(phost, arm, words, message):
    measured = located(phost, arm, "/job/calls:measured").split(":")[1]
    words = words.format(measured=measured, entry=re.search(r",e(\w+)", measured)[1])
    result = arm.run("ptarget", "record", *words.split(), "--", "calls", check=False)
    assert result.returncode != 0 and message in result.stderr and not result.stdout
    assert definitions(arm) == FOREIGN


@pytest.mark.parametrize("probe, message", [
    ("/job/calls:absent", "no such function"), ("/job/calls:in_thumb", "can't probe Thumb code"),
    ("/job/absent:main", "give the board's root with --symfs")])
def test_what_the_desk_refuses(phost, arm, tmp_path, probe, message):
    result = phost("record", "--console", f"{arm.console},115200", "--symfs", arm.root, "--probe",
                   probe, "--", "calls", cwd=tmp_path, check=False)
    assert result.returncode == 1 and message in result.stderr and not result.stdout


def test_thumb_code_may_call_a_probed_function(phost, arm, tmp_path):
    probes = ["--probe=" + located(phost, arm, f"/job/calls:{name}")
              for name in ("called_from_thumb", "main")]
    recording, _ = record(phost, arm, tmp_path, *probes, "--", "calls")
    assert len(calls(phost, recording, "called_from_thumb")) == 2
    assert len(calls(phost, recording, "main")) == 1


def test_each_call_has_its_duration_and_its_callers(phost, arm, tmp_path):
    relative = located(phost, arm, "/job/calls:measured").removeprefix("/job/")
    recording, output = record(phost, arm, tmp_path, "-g", "--probe", relative, "--probe",
                               located(phost, arm, "/job/calls:nested"), "--", "calls")
    assert definitions(arm) == FOREIGN
    assert_measured(phost, recording, output)
    (inner, one), (outer, zero) = calls(phost, recording, "nested")
    assert (one, zero) == (1, 0) and inner > 40e6 and outer > inner + 1e6
    folded = phost("export", "--format", "folded", "--event", "calls:measured", "-i", recording,
                   "--symfs", arm.root, "-o", "-").stdout
    stack, = reports.body(folded)
    assert "main;measure;measured " in stack
    entries = phost("script", "--event", "probe:nested", "-i", recording, "--symfs", arm.root)
    assert entries.stdout.count(" main") == 2
    assert reports.perf("script", "-i", recording).stdout.count("measured__exit") == 6


def test_the_agent_alone_probes_a_plain_c_program(phost, arm, tmp_path):
    recording, output = record(phost, arm, tmp_path, "-g", "--probe", "calls:measured", "--probe",
                               "calls:nested", "--", "calls")
    assert_measured(phost, recording, output)
    assert "within a probed call" in phost("report", "-i", recording, "--symfs", arm.root).stdout


@pytest.mark.parametrize("flags", ["-fPIE", "-fno-PIE", "-fno-PIE -mword-relocations"])
@pytest.mark.parametrize("function", ["by_pointer", "by_thumb_pointer", "by_jump", "in_table"])
def test_the_agent_alone_refuses_what_thumb_code_may_reach(arm, flags, function):
    path = arm.put(tools.compile_program("armv7", "thumb_callers.c", f"-O2 -marm {flags}"))
    arm.run("ptarget", "record", "--probe", f"{path}:by_arm_call", "--", path)
    result = arm.run("ptarget", "record", "--probe", f"{path}:{function}", "--", path, check=False)
    assert result.returncode == 1 and "might crash the program" in result.stderr


def test_the_agent_alone_refuses_longjmp_and_libraries(arm):
    path = arm.put(tools.compile_program("armv7", "exits.c", "-O2 -marm"))
    library = arm.put(tools.compile_program("armv7", "thumb_callers.c", "-O2 -marm -shared -fPIC",
                                            libc="glibc", name="library.so"))
    for probe in f"{path}:recurses", f"{library}:by_arm_call":
        result = arm.run("ptarget", "record", "--probe", probe, "--", "true", check=False)
        assert result.returncode == 1 and "might crash the program" in result.stderr


def test_each_file_of_a_long_run_tells_of_the_calls_that_cross_a_cut(phost, arm, tmp_path):
    whole, _ = record(phost, arm, tmp_path, "--probe", "calls:measured", "--", "calls")
    phost("receive", tmp_path / "ptarget.cap", "-o", tmp_path / "part", "--switch-output", "1B")
    parts = sorted(tmp_path.glob("part.*"))
    for data, is_cut in (whole, False), (parts[0], True), (parts[-1], True):
        assert ("in an earlier file" in phost("report", "--json", "-i", data).stdout) == is_cut


def test_the_desk_finds_the_function_of_a_stripped_file(phost, arm, tmp_path):
    for root, flags in (("right", "-O2"), ("wrong", "-O1")):
        (tmp_path / root / "job").mkdir(parents=True)
        (tmp_path / root / "job/a b").write_bytes(program(flags).read_bytes())
    tools.run(tools.describe("armv7", "CROSS") + "strip", program(), "-o", tmp_path / "stripped")
    probe = arm.put(tmp_path / "stripped", "a b") + ":measured"

    def from_desk(root, **options):
        return phost("record", "--console", f"{arm.console},115200", "--remote-dir", "/job",
                     "--symfs", root, "--probe", probe, "--", "/job/a b", cwd=tmp_path, **options)

    result = from_desk("right")
    assert_measured(phost, tmp_path / "perf.data", result.stdout + result.stderr)
    result = from_desk("wrong", check=False)
    assert result.returncode == 1 and "of another build" in result.stdout + result.stderr

    assert "--symfs" in arm.run("ptarget", "record", "--probe", probe, "true", check=False).stderr
    value = phost("probe", "--symfs", tmp_path / "right", probe).stdout.strip()
    assert_measured(phost, *record(phost, arm, tmp_path, "--probe", value, "--", "/job/a b"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL, signal.SIGSEGV])
def test_no_probe_outlives_the_agent(phost, arm, number):
    job = arm.start("ptarget", "record", "--probe", located(phost, arm, "/job/calls:measured"),
                    "--", "sh", "-c", "echo started; exec sleep 1000")
    job.wait_for("started")
    assert definitions(arm).count("ptarget_") == 2
    arm.sh(f"kill -{number.name[3:]} {job.pid}")
    tools.wait_for(lambda: definitions(arm) == FOREIGN, "the probes to go")
    job.close()


def test_the_probes_of_an_agent_that_is_gone_are_removed(phost, arm):
    arm.sh(f"echo 'p:ptarget_30000/call0 /job/calls:0x0' >>{DEFINITIONS}")
    arm.run("ptarget", "record", "--probe", located(phost, arm, "/job/calls:measured"), "--",
            "true")
    assert definitions(arm) == FOREIGN


def test_waits_for_a_lock_are_those_that_perf_finds(phost, arm, tmp_path):
    recording, _ = record(phost, arm, tmp_path, "--lock", "--",
                          arm.put(tools.compile_program("armv7", "contend.c")))
    ours = phost("lock", "contention", "-t", "-i", recording).stdout
    theirs = reports.perf("lock", "contention", "-t", "-i", recording)
    # perf has forgotten the names of threads that have exited.
    assert ours.count("contend\n") >= 2 and ours == re.sub(r":\d+", "contend", theirs.stderr)
    assert "rwsem:W" in phost("lock", "contention", "-i", recording).stdout


@pytest.fixture(scope="module")
def from_perf(arm, tmp_path_factory):
    """What stock perf records of the scheduler on the board."""
    arm.run("perf", "sched", "record", "-m", 64, "-N", "-B", "-o", "perf.data", "-e",
            "sched:sched_wakeup", "--", "sh", "-c", "split 0.1 & calls; wait")
    return arm.get("perf.data", tmp_path_factory.mktemp("perf") / "perf.data")


def test_latency_of_stock_perfs_recording_is_perfs(phost, from_perf):
    ours = phost("sched", "latency", "--as-perf-6.1", "-i", from_perf).stdout
    theirs = reports.perf("sched", "-i", from_perf, "latency").stdout
    assert ours == theirs and "calls:(2)" in ours


def test_timehist_of_stock_perfs_recording_is_perfs(phost, from_perf):
    ours, theirs = ([line.split() for line in program("sched", "-i", from_perf, "timehist").stdout
                     .splitlines()] for program in (phost, reports.perf))
    assert len(ours) == len(theirs) > 30
    # perf forgets a thread at its exit, before its last switches.
    assert all(our == their or their[2].startswith(":") and our[-1] == their[-1]
               for our, their in zip(ours, theirs))


def test_perf_finds_the_same_in_our_own_recording(phost, arm, tmp_path):
    recording, _ = record(phost, arm, tmp_path, "--sched", "--", "sh", "-c", "split 0.1 & calls")

    def figures(text):
        return sorted(re.findall(r"\| +(\d+ \| avg.*)", text))

    ours = phost("sched", "latency", "-p", "--as-perf-6.1", "-i", recording).stdout
    theirs = reports.perf("sched", "-i", recording, "latency", "-p").stdout
    assert figures(ours) == figures(theirs) != []
    runs = phost("sched", "timehist", "-c", "calls", "--max-stack", 20, "--symfs", arm.root, "-i",
                 recording).stdout
    assert runs.count("<- measured <- measure <- main") >= 5

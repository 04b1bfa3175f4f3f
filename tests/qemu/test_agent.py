"""The agent's events, targets and commands, on real kernels."""

import re
import signal

import pytest

from support import reports, tools
from support.board import BOARDS, sqlite_root
from support.links import SPLIT, assert_stock_perf_agrees, shares_in
from support.relay import BAUD_115200, closing
from support.statistics import assert_true_shares

PARANOIA = "/proc/sys/kernel/perf_event_paranoid"


@pytest.fixture
def record(tmp_path):
    """record(board, *arguments): the capture, and what the agent said."""
    def run(guest, *arguments, prefix=()):
        said = guest.run(*prefix, "ptarget", "record", "-o", "/tmp/it.cap", *arguments).stderr
        capture = guest.get("/tmp/it.cap", tmp_path / "it.cap")
        if prefix:
            guest.run("rm", "/tmp/it.cap")
        return capture, said

    return run


def rows(phost, capture, sort, *options):
    """For each event, its samples by one sort key."""
    return {event: {key: samples for (key,), (samples, _) in found.items()}
            for event, found in reports.weights(phost, "-i", capture, *options, sort=sort)}


def start_crowd(guest, sleepers=0):
    """Returns the process's id, and its spinning thread's."""
    job = guest.start(guest.put(tools.compile_program(guest.arch, "crowd.c")), sleepers)
    job.wait_for("ready")
    return job.pid, int(job.output[b"1"].split()[0])


def until_they_have_run(*threads):
    """A command that ends when each thread has been in user space at 20 more ticks."""
    return ["--", "sh", "-c", "; ".join(
        f"ticks() {{ cut -d' ' -f14 /proc/{tid}/task/{tid}/stat; }}; end=$(($(ticks) + 20)); "
        "until [ $(ticks) -ge $end ]; do usleep 50000; done" for tid in threads)]


@pytest.mark.parametrize("arch", BOARDS)
def test_the_default_event_is_cycles_or_else_the_clock(phost, board, record, tmp_path, arch):
    guest = board(arch)
    capture, said = record(guest, "-F", 2000, "--", "split", 3)
    event = "cycles" if arch == "aarch64" else "cpu-clock"
    assert phost("evlist", "-i", capture).stdout.split() == [event]
    assert ("cpu-clock instead of cycles" in said) == (event != "cycles")
    assert_true_shares(phost, capture, SPLIT, "--symfs", guest.root)
    phost("receive", capture, "-o", tmp_path / "perf.data")
    assert_stock_perf_agrees(phost, tmp_path / "perf.data", closing(said).samples,
                             "--symfs", guest.root)


@pytest.mark.parametrize("arch, cause", [("armv7", "device tree"), ("riscv64", "can't sample")])
def test_a_named_event_fails_before_the_workload_starts(board, arch, cause):
    result = board(arch).run("ptarget", "record", "-e", "cycles", "--", "ptarget", "--version",
                             check=False)
    assert result.returncode == 1 and not result.stdout
    assert re.fullmatch(f"ptarget: cycles: .*{cause}.*; use -e cpu-clock\n", result.stderr)


def test_the_mips_agent_needs_no_fpu(board):
    guest = board("mips")
    assert b"FPU" not in guest.read("/proc/cpuinfo").split(b"isa")[0]
    assert "CONFIG_MIPS_FP_SUPPORT=y" not in (guest.kernel / "config").read_text()
    assert re.search(r"\d\.\d\d msec task-clock +# +\d\.\d{3} CPUs",
                     guest.run("ptarget", "stat", "--", "split", 0.2).stderr)
    assert "perf events work" in guest.run("ptarget", "doctor").stdout


def test_the_armv5_agent_has_no_floating_point_and_records(phost, board, tmp_path):
    agent = tools.agent("armv5")
    assert "Tag_FP_arch" not in tools.run("readelf", "-A", agent).stdout
    guest = board("armv7")
    guest.run(guest.put(agent, "ptarget-v5"), "record", "-g", "--", "split", 1)
    capture = guest.get("ptarget.cap", tmp_path / "v5.cap")
    assert shares_in(phost, capture, "--symfs", guest.root).most_common(1)[0][0] == "leaf_sixty"


def test_attaching_to_a_process_and_to_a_thread(phost, board, record):
    guest = board("armv7")
    pid, tid = start_crowd(guest)
    capture, _ = record(guest, "-p", pid, *until_they_have_run(pid, tid))
    assert {"[.] main", "[.] spin_in_thread"} <= set(
        rows(phost, capture, "sym", "--symfs", guest.root)["cpu-clock"])
    assert set(rows(phost, capture, "comm")["cpu-clock"]) == {"crowd", "spinner"}
    capture, _ = record(guest, "-t", tid, *until_they_have_run(tid))
    assert set(rows(phost, capture, "comm")["cpu-clock"]) == {"spinner"}


def test_five_hundred_threads_need_more_descriptors(phost, board, record):
    guest = board("armv7")
    pid, tid = start_crowd(guest, 500)
    capture, _ = record(guest, "-p", pid, *until_they_have_run(tid))
    assert "spinner" in rows(phost, capture, "comm")["cpu-clock"]


def test_one_cpu_and_an_offline_one(phost, board, record):
    guest = board("aarch64", fresh=True)
    start_crowd(guest)
    capture, _ = record(guest, "-e", "cpu-clock", "-C", 1, "--duration", 0.3)
    assert set(rows(phost, capture, "cpu")["cpu-clock"]) == {"001"}
    guest.sh("echo 0 >/sys/devices/system/cpu/cpu1/online")
    capture, _ = record(guest, "-e", "cpu-clock", "-a", "--duration", 0.3)
    assert set(rows(phost, capture, "cpu")["cpu-clock"]) == {"000"}
    assert "no such CPU is online" in guest.run("ptarget", "record", "-C", 1, check=False).stderr


def test_children_are_followed_unless_inherit_is_off(phost, board, record):
    command = ["--", "sh", "-c", "split 0.3; i=0; while [ $i -lt 3000 ]; do i=$((i+1)); done"]
    for options, follows in ([], True), (["-i"], False), (["-e", "cpu-clock/no-inherit/"], False):
        capture, _ = record(board("armv7"), *options, *command)
        commands, = rows(phost, capture, "comm").values()
        assert "sh" in commands and ("split" in commands) == follows


def test_every_context_switch_of_the_system_with_its_stack(phost, board, record):
    capture, said = record(board("armv7"), "-ga", "-e", "cs", "-c", 1, "--", "sleep", 1)
    assert closing(said).samples > 2
    stacks = phost("export", "--format", "folded", "-i", capture).stdout
    assert re.search(r"^sleep;.*nanosleep.*;schedule", stacks, re.M), stacks


def test_a_tracepoint_brings_its_format(phost, board, record, tmp_path):
    capture, _ = record(board("armv7"), "-e", "sched:sched_process_exec", "--", "sh", "-c",
                        "split 0.01; :")
    phost("receive", capture, "-o", tmp_path / "perf.data")
    for reader in phost, reports.perf:
        assert "filename=/job/split" in reader("script", "-i", tmp_path / "perf.data").stdout


def test_several_events_and_a_sampling_leader(phost, board, record):
    guest = board("armv7")
    capture, _ = record(guest, "-e", "cpu-clock:u", "-e", "faults/period=1/", "--", "split", 0.3)
    objects = rows(phost, capture, "dso")
    assert set(objects["cpu-clock:u"]) <= {"split", "[vdso]"} and len(objects) == 2
    capture, said = record(guest, "-e", "{cpu-clock,task-clock}:S", "--", "split", 0.3)
    assert "turns inherit off" in said
    assert re.search(r"(\d+\.\d\d% +){2}.*leaf_sixty", phost(
        "report", "--stdio", "--group", "-i", capture, "--symfs", guest.root).stdout)


@pytest.mark.parametrize("mode", ["lean", "dwarf"])
def test_a_stack_at_the_top_of_the_address_space(phost, board, record, tmp_path, mode):
    """The kernel then writes samples whose size is no multiple of 8."""
    guest = board("armv7", options=["--append", "norandmaps"])
    program = guest.put(tools.compile_program("armv7", "odd_stack.c"))
    capture, said = record(guest, "--call-graph", mode, "-F", 400, "--", program)
    assert closing(said).samples > 100
    phost("receive", capture, "-o", tmp_path / "perf.data")
    for reader in phost, reports.perf:
        assert shares_in(reader, tmp_path / "perf.data", "--symfs", guest.root)["main"] > 50


def test_a_rate_above_the_limit_is_clamped(board, record):
    guest = board("armv7", fresh=True)
    guest.sh("echo 300 >/proc/sys/kernel/perf_event_max_sample_rate")
    assert "sampling at 300 Hz" in record(guest, "-F", 1000000, "--", "split", 0.1)[1]


def test_an_ordinary_user(phost, board, record):
    guest = board("armv7", fresh=True)
    user = [guest.put(tools.compile_program("armv7", "unprivileged.c"))]

    def refusal(*arguments):
        result = guest.run(*user, "ptarget", "record", "-o", "/dev/null", *arguments, "--", "echo",
                           "ran", check=False)
        assert result.returncode == 1 and not result.stdout
        return result.stderr

    guest.sh(f"chmod 777 /tmp; echo 3 >{PARANOIA}")
    assert "perf_event_paranoid at 3" in refusal("--sampler", "perf")
    capture, said = record(guest, "--", "split", 0.3, prefix=user)
    assert "forbidden, so sampling by ptrace" in said
    assert "split" in rows(phost, capture, "dso")["cpu-clock"]
    guest.sh(f"echo 2 >{PARANOIA}")
    for arguments in ["-e", "cs"], ["--off-cpu", "--sampler", "perf"], ["-a"]:
        assert "sysctl kernel.perf_event_paranoid=" in refusal(*arguments)
    assert "sampling by ptrace" in record(guest, "--off-cpu", "--", "true", prefix=user)[1]
    capture, said = record(guest, "-m", 4096, "--", "split", 0.3, prefix=user)
    assert "user space only" in said and "rings were shrunk" in said
    assert "split" in rows(phost, capture, "dso")["cpu-clock:u"]
    assert re.search(r"^no +permissions", guest.run(*user, "ptarget", "doctor").stdout, re.M)


def test_kernel_and_module_names_travel_in_three_seconds(phost, board, record):
    guest = board("armv7")
    script = "sqlite3 :memory: '.read job.sql'; ls -lR /proc/sys; seq 200000"
    capture, _ = record(guest, "-a", "-g", "--", "sh", "-c", script)
    text = phost("script", "-F", "ip,sym,dso", "-i", capture, "--symfs", sqlite_root()).stdout
    in_kernel = re.findall(r" (\S+) \(\[kernel.kallsyms\]\)", text)
    assert len(set(in_kernel)) > 100 and in_kernel.count("[unknown]") < len(in_kernel) / 100
    # Even without deflate: a name travels with its address and size.
    assert sum(len(name) + 11 for name in set(in_kernel)) < 3 * BAUD_115200
    in_module = re.findall(r" (\S+) \(\[virtio_net\]\)", text)
    assert in_module and "[unknown]" not in in_module


def test_the_flight_recorder_sends_on_a_signal(phost, ends, board):
    guest = board("armv7")
    desk = ends.desk(f"listen:{guest.desk_port}")
    agent = guest.start("ptarget", "record", "--overwrite", "-g", "-o",
                        f"tcp:10.0.2.100:{guest.desk_port}", "--", "sh", "-c",
                        "split 1; echo warm; split 100")

    def report():
        return phost("report", "-i", ends.part, "--symfs", guest.root, check=False).stdout

    agent.wait_for("warm")
    assert "leaf_sixty" not in report()
    agent.send_signal(signal.SIGUSR2)
    tools.wait_for(lambda: "leaf_sixty" in report())
    agent.send_signal(signal.SIGINT)
    assert desk.wait(timeout=60) == 0


def test_thread_counts_come_or_their_absence_is_told(phost, board, record):
    capture, said = record(board("armv7"), "-s", "--", "split", 0.2, 2)
    counts = reports.record_counts(phost("report", "--stats", "-i", capture).stdout)
    assert ("READ" in counts) != ("sent no READ records" in said)


def test_doctor_and_list_know_the_pmu(board):
    with_pmu, without = board("aarch64"), board("armv7")
    assert re.search(r"^ok +PMU .*delivers samples", with_pmu.run("ptarget", "doctor").stdout, re.M)
    assert re.search(r"^no +PMU .*device tree", without.run("ptarget", "doctor").stdout, re.M)
    assert "cycles" not in without.run("ptarget", "list", "hw").stdout
    assert "sched:sched_switch" in without.run("ptarget", "list", "sched").stdout
    named = re.search(r"\S+/cpu_cycles/", with_pmu.run("ptarget", "list", "pmu").stdout)[0]
    said = with_pmu.run("ptarget", "stat", "-x,", "-e", f"{named},cycles,r11", "--", "split", 0.2)
    counts = [int(line.split(",")[0]) for line in said.stderr.splitlines()]
    assert counts == pytest.approx([counts[0]] * 3, rel=0.2) and counts[0] > 10 ** 6


def test_the_cycles_of_short_lives_are_unknown_time(phost, board, record):
    """A command takes fewer cycles than a period, so nearly all samples are the shell's."""
    guest = board("aarch64", icount=3)
    script = ["--", "sh", "-c", "for i in $(seq 200); do /bin/true; done"]
    counted = int(guest.run("ptarget", "stat", "-x,", "-e", "cycles", *script).stderr.split(",")[0])
    capture, _ = record(guest, "-e", "cycles", "-c", counted // 100, *script)
    (_, found), = reports.weights(phost, "-i", capture, sort="sym")
    assert sum(period for _, period in found.values()) == pytest.approx(counted, rel=0.1)
    assert any("unknown time" in name for name, in found)

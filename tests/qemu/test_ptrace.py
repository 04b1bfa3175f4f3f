"""The ptrace sampler on real kernels. The clocks count instructions, so a busy desk changes no
figure."""

import errno
import re
from collections import Counter

import pytest

from support import busybox, naming, ptrace, tools, unwinding
from support.ptrace import FORCED, milliseconds, time_in
from support.statistics import SPLIT
from support.unwinding import MIPS16

PATHS = {"leaf_sixty": "middle_a", "leaf_thirty": "middle_b", "leaf_ten": "middle_c"}
# How often each scene of undisturbed.c is played. Switching tasks is slow in QEMU.
SCENES = {"waits": 1100, "signals": 200, "signal_stack": 200, "job_control": 20, "transfers": 12,
          "file_transfers": 4, "messages": 4, "frames": 10}
ONE_LINE = "this kernel has no perf events, so sampling by ptrace\n"
ARM_PTRACE, GET_REGISTER_SET, SET_REGISTER_SET = 26, 0x4204, 0x4205


@pytest.fixture(scope="module", params=["armv7", "mips"])
def bare(request, tmp_path_factory):
    """A board whose kernel has no perf events. Its programs have no unwind tables."""
    arch, root = request.param, tmp_path_factory.mktemp("root")
    naming.install(tools.agent(arch), root / "bin/ptarget")
    roots = [root] if arch == "armv7" else [busybox.root(arch), root]
    with ptrace.board_without_perf(arch, roots=roots, console=True, icount=3) as board:
        for program in ptrace.undisturbed(arch), ptrace.known_times(arch):
            board.put(unwinding.strip(arch, program, root / program.name, keep_symbols=True))
        yield board


def record(board, folder, *words):
    """Returns the finished command, and the words with which phost reads the capture."""
    result = board.run("ptarget", "record", "-o", "ptrace.cap", *words)
    return result, (board.get("ptrace.cap", folder / "ptrace.cap"), "--symfs", board.root)


def test_one_command_gives_true_stacks_of_a_stripped_program(phost, bare, tmp_path):
    assert_split(phost, bare, tools.compile_program(bare.arch, "split.c"), tmp_path)
    if bare.arch == "mips":
        as_openwrt = tools.compile_program("mips", "split.c", f"-Os -g {MIPS16} -fpic -mshared")
        assert_split(phost, bare, as_openwrt, tmp_path)


def assert_split(phost, bare, original, tmp_path):
    stripped = unwinding.strip(bare.arch, original, tmp_path / "stripped")
    bare.put(naming.without_section_headers(stripped, tmp_path / "split"))
    said = phost("record", "--console", bare.console, "-g", "--", "/job/split", 8, cwd=tmp_path,
                 timeout=600).stderr
    assert said.count(ONE_LINE) == 1 and re.search(r"\d+ samples.* 0 lost", said)

    names = {f"split+{symbol.address & ~1:#x}": name
             for name, symbol in naming.symbols(original).items()}
    stacks, exact = milliseconds(phost, tmp_path / "perf.data", "--symfs", bare.root), Counter()
    for stack, time in stacks.items():
        frames = [names.get(frame, frame) for frame in stack.split(";")]
        if frames[-4:-1] == ["main", "outer", PATHS.get(frames[-1])] and "[" not in stack:
            exact[frames[-1]] += 100 * time / stacks.total()
    print(bare.arch, exact.total(), exact)
    assert exact.total() >= 98, stacks
    assert exact == pytest.approx(SPLIT, abs=3)


def test_an_event_loop_sees_no_eintr(bare, tmp_path):
    result, _ = record(bare, tmp_path, "-g", "-F", 1000, "--", "undisturbed", "waits", 100000)
    assert result.stdout == "waits ok\n"
    assert int(re.search(r"(\d+) samples", result.stderr)[1]) > 1000


def assert_undisturbed(board, program, folder):
    """--off-cpu stops threads in their waits, which with one core nothing else does."""
    for scene, count in SCENES.items():
        result, _ = record(board, folder, *FORCED, "--off-cpu", "--", program, scene, count)
        assert result.stdout == f"{scene} ok\n"


def test_signals_job_control_and_transfers_are_unchanged(bare, tmp_path):
    assert_undisturbed(bare, "undisturbed", tmp_path)


def test_a_set_user_id_program_gets_its_privileges_under_an_ordinary_user(bare):
    bare.put(tools.compile_program(bare.arch, "unprivileged.c"))
    bare.put(ptrace.undisturbed(bare.arch), "id")
    result = bare.sh("chmod 4755 id && /job/unprivileged ptarget record -o /tmp/cap -F 2000 -- "
                     "/job/undisturbed set_user_id 10; rm id")
    assert result.stdout == "set_user_id ok\n"


def test_writes_are_finished_where_proc_does_not_show_the_call(bare, tmp_path):
    """As on MIPS before Linux 3.13. Many later ones show a wrong number."""
    result, _ = record(bare, tmp_path, "--off-cpu", "--", "undisturbed", "hidden_transfers", 12)
    assert result.stdout == "hidden_transfers ok\n"


def test_threads_children_and_daemons_have_their_cpu_time(phost, bare, tmp_path):
    _, capture = record(bare, tmp_path, "-g", "--", "/job/known_times", "family", 400)
    ptrace.assert_family(milliseconds(phost, *capture), 400)


def test_time_in_the_kernel_is_under_its_system_call(phost, bare, tmp_path):
    _, capture = record(bare, tmp_path, "-g", "--", "known_times", "halves", 500)
    ptrace.assert_halves(milliseconds(phost, *capture), 500)


def test_waits_have_whole_stacks_and_their_lengths(phost, bare, tmp_path):
    result, capture = record(bare, tmp_path, "--off-cpu", "--", "known_times", "waits", 600)
    ptrace.assert_waits(milliseconds(phost, *capture, "--event", "blocked"), result.stdout)
    running = milliseconds(phost, *capture, "--event", "on-cpu")
    assert time_in(running, ";main;waits;in_work") == pytest.approx(600, rel=0.05)


def test_the_whole_system_shows_the_busy_processes(phost, bare, tmp_path):
    job = bare.start("known_times", "new_program", 600000)
    _, capture = record(bare, tmp_path, "-ag", "--", "known_times", "halves", 250)
    job.close()
    stacks = milliseconds(phost, *capture)
    ptrace.assert_halves(stacks, 250)
    assert time_in(stacks, ";main;in_new_program") > 250


def test_doctor_names_the_sampler_and_hardware_events_are_refused(bare):
    assert re.search("^ok  sampler +ptrace, as this kernel has no perf events",
                     bare.run("ptarget", "doctor").stdout, re.M)
    result = bare.run("ptarget", "record", "-e", "cycles", "--", "true", check=False)
    assert result.returncode == 1 and "it samples CPU time and nothing else" in result.stderr
    assert "CONFIG_PERF_EVENTS" in result.stderr


def test_a_sample_on_the_way_back_into_a_wait_costs_it_no_stack(phost, tmp_path):
    """Beside a busy process that befalls one wait in 16, and /proc lacks the link register. A wait
    may also go without a stop, since stops may lengthen timeouts only so much."""
    with ptrace.board_without_perf("mips", icount=3) as board:
        for program in (tools.agent("mips"), ptrace.known_times("mips"),
                        tools.compile_program("mips", "ptrace/event_loop.c")):
            board.put(program)
        board.start("known_times", "new_program", 600000)
        _, capture = record(board, tmp_path, "--off-cpu", "-F", 1000, "--", "event_loop", 80)
        stacks = milliseconds(phost, *capture, "--event", "blocked")
    assert time_in(stacks, ";main;epoll_wait;") > 0.98 * 80 * 300, stacks


def test_timers_that_fire_only_at_the_tick(phost, tmp_path):
    """The tracer then wakes together with every thread whose wait times out."""
    with ptrace.board_without_perf("armv7", icount=3, options=["--append", "highres=off"]) as board:
        for program in (tools.agent("armv7"), ptrace.undisturbed("armv7"),
                        ptrace.known_times("armv7")):
            board.put(program)
        result, _ = record(board, tmp_path, "-g", "--", "undisturbed", "waits", 1100)
        assert result.stdout == "waits ok\n"
        result, capture = record(board, tmp_path, "-gF", 1000, "--", "known_times", "halves", 1000)
        assert "sampling at 100 Hz" in result.stderr
        ptrace.assert_halves(milliseconds(phost, *capture), 1000)


def test_arm_without_register_sets(phost, board, tmp_path):
    """As under Linux 3.4, which many cameras run."""
    arm = board("armv7", icount=3)
    without = arm.put(tools.compile_program("armv7", "ptrace/without.c"))
    agent = [word for request in (GET_REGISTER_SET, SET_REGISTER_SET)
             for word in (without, f"{ARM_PTRACE},{request}", errno.EIO)]
    agent += ["ptarget", "record", *FORCED, "-o", "ptrace.cap"]
    result = arm.run(*agent, "--off-cpu", "--", arm.put(ptrace.undisturbed("armv7")), "waits", 1100)
    assert result.stdout == "waits ok\n"
    arm.run(*agent, "-g", "--", arm.put(ptrace.known_times("armv7")), "halves", 300)
    capture = arm.get("ptrace.cap", tmp_path / "ptrace.cap")
    ptrace.assert_halves(milliseconds(phost, capture, "--symfs", arm.root), 300)


@pytest.mark.parametrize("name, arch", [("aarch64", "aarch64"), ("aarch64", "armv7"),
                                        ("riscv64", "riscv64")])
def test_the_other_cpus(phost, board, tmp_path, name, arch):
    other = board(name, icount=3)
    assert_undisturbed(other, other.put(ptrace.undisturbed(arch)), tmp_path)
    program = other.put(ptrace.known_times(arch))
    _, capture = record(other, tmp_path, *FORCED, "-g", "--", program, "halves", 300)
    ptrace.assert_halves(milliseconds(phost, *capture), 300)
    result, capture = record(other, tmp_path, *FORCED, "--off-cpu", "--", program, "waits", 600)
    ptrace.assert_waits(milliseconds(phost, *capture, "--event", "blocked"), result.stdout)

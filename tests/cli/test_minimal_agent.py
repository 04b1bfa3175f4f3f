"""The agent of MINIMAL=1."""

import pytest

from support import processes, reports, tools, unwinding
from support.board import free_port
from support.consoles import LocalShell
from support.links import finish, shares_in
from support.relay import BAUD_115200, SerialRelay
from support.statistics import SPLIT, assert_true_shares, steady_split

STACKS = pytest.mark.parametrize("stacks", [[], ["-g"]], ids=["flat", "-g"])


@pytest.fixture(scope="module")
def minimal():
    return tools.Program(tools.minimal_agent(tools.native_arch()))


@pytest.fixture
def ptarget(minimal):
    """So that `ends` starts this one."""
    return minimal


def test_for_armv7_it_has_at_most_80_kib():
    assert tools.minimal_agent("armv7").stat().st_size <= 80 * 1024


@STACKS
def test_a_command_is_recorded_into_a_file(phost, minimal, tmp_path, stacks):
    minimal("record", *stacks, "--", "sh", "-c", f"{steady_split()} 2; true", cwd=tmp_path)
    assert_true_shares(phost, tmp_path / "ptarget.cap", SPLIT)


@STACKS
@pytest.mark.parametrize("target", ["-p", "-a"])
def test_a_running_program_is_recorded_over_tcp(phost, ends, target, stacks):
    port = free_port()
    with tools.Program(steady_split()).start(600) as split:
        try:
            processes.wait_for_work(split.pid, 0.1)
            agent = ends.agent(f"listen:{port}", "-F", 1000, *stacks,
                               *(["-p", split.pid] if target == "-p" else ["-a"]))
            desk = ends.desk(f"tcp:127.0.0.1:{port}")
            ends.wait_for_data(1000)
            processes.wait_for_work(split.pid, processes.cpu_seconds(split.pid) + 3)
            agent.terminate()
            assert finish(agent) == finish(desk)
        finally:
            split.kill()
    assert_true_shares(phost, ends.data, SPLIT, "--pid", split.pid)


@STACKS
def test_shares_stay_true_on_a_serial_line_that_is_slow_and_damaged(phost, ends, stacks):
    with SerialRelay(rate=BAUD_115200, damage=2000) as relay:
        desk = ends.desk(relay.desk)
        agent = ends.agent(relay.agent, "-F", 20000, "-m", "32M", *stacks, "--", steady_split(), 3)
        assert finish(agent) == finish(desk)
    assert_true_shares(phost, ends.data, SPLIT)


@STACKS
def test_phost_record_runs_it_on_a_console(phost, minimal, ends, tmp_path, stacks):
    env = {"PATH": "/usr/bin:/bin", "TMPDIR": str(tmp_path), "HOME": str(tmp_path)}
    with LocalShell(["/bin/dash", "-i"], env, cwd=tmp_path) as console:
        phost("record", "--console", console.path, "--agent", minimal.path, "-o", ends.data,
              *stacks, "--", steady_split(), 2, timeout=600)
    assert_true_shares(phost, ends.data, SPLIT)


@pytest.mark.parametrize("mode", ["lean", "dwarf"])
def test_call_stacks_are_whole_though_it_ignores_the_desks_rules(phost, ends, mode):
    port = free_port()
    desk = ends.desk(f"listen:{port}")
    agent = ends.agent(f"tcp:127.0.0.1:{port}", "-F", 1000, "-m", "32M", "--call-graph", mode, "--",
                       unwinding.build_paths("x86_64"), *unwinding.SCENES)
    assert finish(agent) == finish(desk)
    unwinding.assert_known_paths(unwinding.folded(phost, ends.data))


def test_the_kernels_functions_have_names(phost, ends):
    finish(ends.agent("run.cap", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M",
                      "count=200"))
    capture = ends.folder / "run.cap"
    if not any("kernel" in str(key) for key in reports.weights(phost, "-i", capture)):
        pytest.skip("needs samples of the kernel")
    shares = shares_in(phost, capture)
    with open("/proc/kallsyms") as kallsyms:
        assert max(shares, key=shares.get) in {line.split()[2] for line in kallsyms}


@pytest.mark.parametrize("words, named", [
    ("stat", "stat"), ("list", "list"), ("doctor", "doctor"), ("record -e cycles", "cycles"),
    ("record -e sched:sched_switch", "sched:sched_switch"),
    *((f"record {option}", option.split()[0]) for option in [
        "--heap", "--off-cpu", "--sched", "--kmem", "--lock", "--sampler ptrace", "--intr-regs",
        "--probe /bin/true:main", "--overwrite", "--trigger signal", "--control fifo:x", "-D 5",
        "-C 0", "-c 1000", "-k perf", "-r 1", "-i", "-d", "-W", "-s", "--stat", "--filter x"])])
def test_what_it_lacks_is_refused_by_name(minimal, tmp_path, words, named):
    ran = minimal(*words.split(), "--", "touch", "ran", cwd=tmp_path, check=False)
    assert ran.returncode == 2 and "MINIMAL=1" in ran.stderr and named in ran.stderr
    assert not list(tmp_path.iterdir())


def test_the_desk_hears_that_it_cannot_fetch(ends):
    port = free_port()
    desk = ends.desk(f"listen:{port}", "--fetch", "--buildid-dir", ends.folder / "cache")
    agent = ends.agent(f"tcp:127.0.0.1:{port}", "--", steady_split(), 0.2)
    assert finish(agent) == finish(desk)
    assert "--fetch needs the full agent" in desk.said()


def test_a_rare_error_is_given_by_its_number(minimal, tmp_path):
    def complaint(output):
        return minimal("record", "-o", output, "--", "true", cwd=tmp_path, check=False).stderr

    assert "No such file or directory" in complaint("missing/run.cap")
    assert "errno 20" in complaint("/dev/null/run.cap")

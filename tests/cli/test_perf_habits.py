"""What fingers and scripts that know perf expect."""

import os
import re
import shutil
import subprocess

import pytest

from support import perfdata, reports, tools
from support.statistics import steady_split


@pytest.fixture(scope="module")
def touch_pages():
    return tools.compile_program(tools.native_arch(), "touch_pages.c")


@pytest.fixture
def mixed(tmp_path):
    """The kernel has a quarter of the time of the first of two commands."""
    data = perfdata.PerfData(cpus=True)
    clock = data.event("cpu-clock")
    for pid, name in [(7, "a-long-command"), (8, "other")]:
        data.comm(pid, name)
        data.mmap(pid, 0x1000, 0x1000, f"/bin/{name}")
    data.sample(clock, 7, 0x1010, period=6, cpu=1)
    data.sample(clock, 7, perfdata.KERNEL_START, period=2)
    data.sample(clock, 8, 0x1010, period=2)
    return data.write(tmp_path / "perf.data")


@pytest.mark.parametrize("short, whole", [
    ("--dso other", "--dsos other"), ("--comm=other --show-nr", "--comms other -n"),
    ("--no-child --sor comm", "--no-children --sort comm"), ("--symbol-f x", "--symbol-filter x")])
def test_a_long_option_may_be_shortened(phost, mixed, short, whole):
    assert phost("report", "-i", mixed, *short.split()).stdout == \
        phost("report", "-i", mixed, *whole.split()).stdout


def test_perfs_options_before_the_command(phost, mixed, tmp_path):
    assert "other" in phost("--no-pager", "--buildid-dir", tmp_path, "script", "-i", mixed).stdout


@pytest.mark.parametrize("program, words, message", [
    ("phost", "report --sym x", "--sym is short for several options"),
    ("phost", "report --branch-history", "perf's --branch-history is left out: branch stacks"),
    ("phost", "report -nb", "perf's -b is left out"),
    ("phost", "script -s x.py", "pipe 'phost script"),
    ("phost", "record --ssh board --cgroup=x", "perf's --cgroup=x is left out: use -p"),
    ("phost", "mem report", "phost record -d -W"),
    ("phost", "report --nonsense", "--nonsense is not an option"),
    ("ptarget", "record -gb true", "perf's -b is left out: use -g"),
    ("ptarget", "stat --per-core true", "perf's --per-core is left out: use -C"),
    ("ptarget", "record -D -1 true", "with --control"),
    ("ptarget", "record --control fd:3 true", "fifo:CTL"),
    ("ptarget", "record -D 5 --off-cpu true", "stand alone"),
    ("ptarget", "record -D 5 --heap true", "no option of perf events"),
    ("ptarget", "record -t init", "task numbers")])
def test_a_refusal_names_the_option_and_the_way_out(request, program, words, message):
    result = request.getfixturevalue(program)(*words.split(), check=False)
    assert result.returncode == 2 and message in result.stderr, result.stderr


def test_a_shortened_token_stays_out_of_the_recording(phost, ptarget, tmp_path):
    ptarget("record", "--tok", "hunter2", "--to=hunter3", "-qBN", "--", "true", "--to", "bob",
            "--token", "hunter4", cwd=tmp_path)
    header = phost("report", "--header-only", "-i", tmp_path / "ptarget.cap").stdout
    assert "ptarget record -qBN -- true --to bob" in header and "hunter" not in header


@pytest.mark.parametrize("options", ["--showcpuutilization", "-F overhead_us,overhead_sys,comm"])
def test_the_kernels_and_the_users_shares_are_perfs(phost, mixed, options):
    ours, theirs = (sorted(reports.body(program("report", "--stdio", "-i", mixed, "--sort", "comm",
                                                *options.split()).stdout))
                    for program in (phost, reports.perf))
    assert [line.split() for line in ours] == [line.split() for line in theirs]
    assert {"60.00%", "20.00%"} <= set(ours[-1].split())


def test_the_latency_layout_is_perfs(phost, mixed):
    ours, theirs = (program("script", "--Latency", "-F", "comm,tid,cpu,time", "-i", mixed).stdout
                    for program in (phost, reports.perf))
    assert ours == theirs and ours.startswith("a-long-c ")


def test_a_stripped_function_has_one_offset(phost, testdata, rootfs):
    text = phost("script", "-i", testdata / "recordings/armv7/sqlite-flat.data", "--symfs",
                 rootfs("armv7")).stdout
    assert re.search(r" libsqlite3[.\w]+\+0x\w+ \(", text) and not re.search(r"\+0x\w+\+0x", text)


def test_annotate_shows_what_it_can_and_names_the_rest(phost, testdata, rootfs):
    root = rootfs("armv7")
    result = phost("annotate", "-i", testdata / "recordings/armv7/flat.data", "--symfs", root,
                   "--kallsyms", root.kallsyms)
    assert re.search(r"Disassembly of section \.text:\n.*\n.*<leaf_sixty>:", result.stdout)
    assert "--vmlinux" in result.stderr


def touches(phost, folder):
    lines = phost("script", "-i", folder / "ptarget.cap", "-F", "event,ip,sym").stdout
    return re.findall(r"(\S+): +\w+ touch$", lines, re.M)


def controlled(ptarget, folder, script, *options):
    """Runs a script in which `tell COMMAND` gives a command and waits until it is done."""
    for name in ("ctl", "ack"):
        os.mkfifo(folder / name)
    return ptarget(*options, "--control", "fifo:ctl,ack", "--", "sh", "-c",
                   f'tell() {{ echo "$*" >ctl; read answer <ack; }}; {script}', cwd=folder)


def test_control_turns_events_on_and_off(phost, ptarget, touch_pages, tmp_path):
    steps = ["ping", "enable", "disable", "enable faults", "enable nothing", "disable"]
    result = controlled(ptarget, tmp_path,
                        "".join(f"tell {step}; {touch_pages}; " for step in steps)
                        + "tell stop; exec sleep 600",
                        "record", "-D", -1, "-e", "faults,minor-faults", "-c", 1)
    events = touches(phost, tmp_path)
    assert (events.count("faults"), events.count("minor-faults")) == (48, 16)
    assert "no event is named nothing" in result.stderr


def test_a_pause_is_not_added_to_the_next_sample(phost, ptarget, tmp_path):
    controlled(ptarget, tmp_path, "sleep 0.1; tell disable; sleep 1.5; tell enable; sleep 0.1",
               "record", "-a", "-e", "cpu-clock")
    rows = phost("script", "-i", tmp_path / "ptarget.cap", "-F", "time,period").stdout
    spans = [(float(time) - int(period) / 1e9, float(time))
             for time, period in re.findall(r"([\d.]+): +(\d+)", rows)]
    pause, resumed = max((end - last, end) for (_, last), (_, end) in zip(spans, spans[1:]))
    assert pause >= 1.5 and not any(start < resumed - 1 < end for start, end in spans)


def test_control_pauses_the_ptrace_sampler(phost, ptarget, tmp_path):
    for name in ("unseen", "seen"):
        shutil.copy(steady_split(), tmp_path / name)
    controlled(ptarget, tmp_path, "./unseen 0.1; tell enable; ./seen 0.1",
               "record", "--sampler", "ptrace", "-D", -1)
    commands = phost("script", "-i", tmp_path / "ptarget.cap", "-F", "comm").stdout.split()
    assert "seen" in commands and "unseen" not in commands


def test_a_delay_leaves_out_the_start(phost, ptarget, touch_pages, tmp_path):
    ptarget("record", "-D", 600000, "-e", "faults", "-c", 1, "--", touch_pages, cwd=tmp_path)
    assert touches(phost, tmp_path) == []
    with ptarget.start("record", "--delay=20", "-e", "faults", "-c", 1, "--", "sh", "-c",
                       f"read go; {touch_pages}", cwd=tmp_path, stdin=subprocess.PIPE) as agent:
        assert any("Events enabled" in line for line in agent.stderr)
        agent.communicate("\n")
    assert len(touches(phost, tmp_path)) == 16


def test_control_needs_a_fifo(ptarget, tmp_path):
    (tmp_path / "plain").touch()
    for name, message in [("plain", "not a FIFO"), ("missing", "No such file")]:
        result = ptarget("stat", f"--control=fifo:{name}", "true", cwd=tmp_path, check=False)
        assert result.returncode == 1 and message in result.stderr


def test_processes_by_name(phost, ptarget, tmp_path):
    name = f"7z{os.getpid()}-with-a-long-name"
    assert "no process has that name" in ptarget("stat", "-p", name, check=False).stderr
    program = shutil.copy(steady_split(), tmp_path / name)
    with subprocess.Popen([program, "600"]) as one, subprocess.Popen([program, "600"]) as other:
        try:
            agent = ptarget.start("record", "-p", name, cwd=tmp_path)
            tools.wait_for(lambda: {str(one.pid), str(other.pid)} == set(phost(
                "script", "-F", "pid", "-i", tmp_path / "ptarget.cap", check=False).stdout.split()))
        finally:
            one.kill()
            other.kill()
    agent.communicate()
    assert agent.returncode == 0


@pytest.mark.parametrize("options", [[], ["-g", "-d"]])
def test_interrupt_registers_are_read_as_perf_reads_them(phost, ptarget, touch_pages, tmp_path,
                                                         options):
    listed = ptarget("record", "-I?", check=False, cwd=tmp_path).stderr
    names = listed.split("available registers:")[1].split()
    ptarget("record", f"-I{names[2]},{names[0].swapcase()}", "-e", "faults", "-c", 1, *options,
            "--", touch_pages, cwd=tmp_path)
    phost("receive", "ptarget.cap", cwd=tmp_path)
    ours, theirs = (program("script", "-F", "iregs", "-i", tmp_path / "perf.data").stdout.split()
                    for program in (phost, reports.perf))
    assert ours == theirs and {word.split(":")[0] for word in ours} == {"ABI", names[0], names[2]}
    assert "intr regs: mask 0x5" in phost("report", "-D", "-i", tmp_path / "perf.data").stdout
    assert "isn't available" in ptarget("record", "-Inone", "true", check=False).stderr


def test_cgroup_switches_is_an_event(ptarget):
    assert re.search(r"^(\d+|<not supported>),,cgroup-switches,",
                     ptarget("stat", "-x,", "-e", "cgroup-switches", "true").stderr, re.M)


def test_a_capture_that_is_named_as_perfs_file_is_pointed_out(phost, ptarget, tmp_path):
    said = ptarget("record", "-e", "faults", "-c", 1, "-o", "perf.data", "true",
                   cwd=tmp_path).stderr
    lines = phost("script", cwd=tmp_path).stdout.splitlines()
    assert f"perf.data is a capture ({len(lines)} samples)" in said
    assert "is a capture" not in ptarget("record", "true", cwd=tmp_path).stderr

"""What `record --heap` can't see is named in the report, and what it can isn't left out."""

import os
import re
import shutil
import subprocess

import pytest

from support import dynamic_libc, heap, tools
from support.browser import Browser

UNIT = 64 << 10
FLAGS = "-O2 -g -fno-builtin"


def program(source="coverage.c", flags="", libc="glibc", name=None):
    return tools.compile_program(tools.native_arch(), f"heap/{source}", f"{FLAGS} {flags}",
                                 libc=libc, name=name)


def static():
    return program(flags="-static", name="hidden")


@pytest.fixture
def record(ptarget, tmp_path):
    """Returns the capture of a command that has succeeded."""
    def run(*command, option="--heap", **options):
        ptarget("record", option, "-o", tmp_path / "run.cap", *command, **options)
        return tmp_path / "run.cap"

    return run


def omissions(phost, data, *options):
    return [(each["reason"], each["comm"], each["processes"])
            for each in heap.summary(phost, data, *options)["not_covered"]]


def test_a_static_descendant_is_named_in_every_view(phost, record, tmp_path):
    data = record("sh", "-c", f"{static()} plain; {program()} plain; {static()} plain; true")
    assert omissions(phost, data) == [("library", "hidden", 2)]
    head = phost("report", "-i", data).stdout.split("Total Lost Samples")[0]
    assert re.search(r"Not covered: .*static.*page-faults.*\n# +hidden \d+ and 1 more", head)
    assert "the rest is unknown" in head and "no stack's live bytes" not in head
    assert "Not covered" in phost("export", "-i", data, "-o", tmp_path / "page.html").stderr
    browser = Browser(tmp_path / "chromium")
    try:
        browser.open(tmp_path / "page.html")
        assert re.search(r"Not covered: .*hidden \d+.*the rest is unknown",
                         browser.text("#heap-trends"), re.S)
        browser.check_quiet()
    finally:
        browser.close()


@pytest.mark.skipif(os.geteuid() != 0, reason="a pid namespace needs root")
def test_a_child_in_a_new_pid_namespace_is_not_taken_for_another_process(phost, record):
    data = record("unshare", "-pf", program(), "plain")
    assert omissions(phost, data) == [("namespace", "unshare", 1)]


def test_a_call_of_syscall_leaves_its_callers_variables_alone(record):
    assert record(program(), "shared_word").exists()


def test_a_mapping_that_syscall_unmaps_is_released(phost, record):
    assert heap.sizes(phost, record(program(), "raw_unmap"), "heap-live")["raw_unmap"] == UNIT


def test_no_suspects_comes_with_what_could_have_been_missed(phost, record):
    data = record(program(), "commit")
    found = heap.summary(phost, data)
    hours = (found["end_ns"] - found["start_ns"]) / 2 / 3600e9
    assert not found["suspects"] and 2 << 20 < found["other_growth"] < 16 << 20
    assert found["not_judged"]["bytes_an_hour"] == pytest.approx((256 << 10) / hours, rel=0.5)
    assert re.search(r"No leak suspects.\n# A leak of less than [\d.]+ MiB an hour could go unseen"
                     r".*\n# In the second half RSS grew by", phost("report", "-i", data).stdout)


def test_an_object_that_is_linked_at_the_top_of_the_address_space(phost, record, monkeypatch):
    """As x86-64's vDSO is before Linux 3.16. musl, too, leaves its dynamic section unrelocated."""
    library = tools.compile_program(
        tools.native_arch(), "heap/plugin.c", libc="glibc", name="libhigh.so",
        flags="-DSIZE=1 -shared -fPIC -nostdlib -Wl,-Ttext-segment=0xffffffff00700000")
    with_musl = dynamic_libc.compile_program(dynamic_libc.native_musl(), "heap/cases.c", FLAGS)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    assert heap.sizes(phost, record(with_musl, "forks"), "heap-allocated")["in_child"]


@pytest.mark.parametrize("how", ["spawn", "execl", "execle", "execvp", "syscall"])
def test_each_way_to_start_a_program_is_followed(phost, record, how):
    assert omissions(phost, record(program(), "start", how, static())) == [("library", "hidden", 1)]
    assert omissions(phost, record(program(), "start", how, program())) == []


@pytest.mark.parametrize("function", ["system", "popen"])
def test_a_shell_without_the_library_is_told_of(phost, record, function):
    assert omissions(phost, record(program(), "shell", function, "clear")) == \
        [("shell", "coverage", 1)]
    assert omissions(phost, record(program(), "shell", function)) == []


def test_a_new_environment_and_a_static_interpreter(phost, record, tmp_path):
    assert omissions(phost, record("env", "-i", program(), "plain")) == [("library", "coverage", 1)]
    script = tmp_path / "script"
    script.write_text(f"#!{static()} plain\n")
    script.chmod(0o755)
    assert omissions(phost, record(script)) == [("library", "script", 1)]


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="needs root")
def test_a_program_of_another_user_is_named(phost, record):
    data = record("setpriv", "--reuid=65534", "sh", "-c", "true")
    assert omissions(phost, data) == [("library", "sh", 1)]


def test_processes_too_short_to_judge_are_counted(phost, record):
    """Of sixty in a row, some must be short beside the whole."""
    data = record("sh", "-c", f"{program()} plain; " * 60 + "true")
    found = heap.summary(phost, data)
    assert found["not_judged"]["processes"] >= 1 and found["not_judged"]["live"] >= UNIT
    report = phost("report", "-i", data).stdout
    assert re.search("Not judged for leaks: .* KiB live", report)
    assert "no stack's live bytes" not in report


def test_an_allocator_in_the_executable_is_named(phost, record):
    data = record(program(flags="-DOWN_MALLOC"), "plain")
    assert omissions(phost, data) == [("malloc", "coverage", 1)]


def test_an_allocators_own_new_is_named_where_it_is_used(phost, record):
    objects = program("objects.cc", "-std=c++17")
    env = {"LD_PRELOAD": str(program("allocator.cc", "-shared -fPIC"))}
    assert omissions(phost, record(objects, env=env)) == [("new", "objects", 1)]
    assert omissions(phost, record(objects)) == []
    assert omissions(phost, record(program(), "plain", env=env)) == []


def test_a_thread_with_a_pid_of_its_own_is_sampled(phost, record):
    data = record(program(), "own_pid")
    assert heap.sizes(phost, data, "heap-live")["in_task"] == 3 * UNIT
    assert len(set(phost("script", "-i", data, "-G", "-F", "pid").stdout.split())) == 1


def test_a_fork_without_handlers_has_a_heap_of_its_own(phost, record):
    data = record(program(), "raw_fork")
    printed = phost("script", "-i", data, "-G", "-F", "pid,ip,sym", "--event", "heap-allocated")
    pids = {name: pid for pid, name in re.findall(r"(\d+) +\w+ (\w+)", printed.stdout)}
    assert pids["early"] != pids["in_task"]


def test_blocks_inherited_from_a_parent_that_ended_are_told_of(phost, record):
    """The shell reaps the parent, and then waits for the child's output."""
    data = record("sh", "-c", f"({program()} detach; true) | cat")
    assert omissions(phost, data) == [("inherited", "coverage", 1)]


@pytest.mark.parametrize("how", ["prctl", "seccomp"])
def test_a_filter_that_forbids_our_calls_ends_the_sampling_and_not_the_program(phost, record, how):
    data = record(program(), "filter", how, "gettid")
    assert omissions(phost, data) == [("seccomp", "coverage", 1)]
    assert heap.sizes(phost, data, "heap-allocated")["early"] == UNIT
    assert "early" not in heap.sizes(phost, data, "heap-live")
    data = record(program(), "filter", how, "gettid", program(), "plain")
    assert omissions(phost, data) == [("seccomp", "coverage", 1)]


def test_a_filter_that_allows_our_calls_changes_nothing(phost, record):
    data = record(program(), "filter", "prctl", "acct")
    assert omissions(phost, data) == [] and heap.sizes(phost, data, "heap-live")["late"] == 2 * UNIT


def test_a_filter_from_a_static_launcher_is_seen(phost, record):
    data = record("env", static(), "filter", "prctl", "gettid", program(), "plain")
    assert omissions(phost, data) == [("library", "hidden", 1)]


def test_a_filter_that_the_agent_has_too_is_tried_first(phost, ptarget, tmp_path):
    def run(call):
        return tools.run(static(), "filter", "prctl", call, ptarget.path, "record", "--heap", "-o",
                         tmp_path / "run.cap", program(), "plain", cwd=tmp_path, check=False)

    refused = run("gettid")
    assert refused.returncode == 1 and re.search("seccomp.*page-faults", refused.stderr)
    assert run("acct").returncode == 0
    assert heap.sizes(phost, tmp_path / "run.cap", "heap-live")["early"] == UNIT


def test_too_many_processes_are_not_blamed_on_the_link(phost, ptarget, tmp_path):
    data = tmp_path / "run.cap"
    agent = ptarget.start("record", "--heap", "-o", data, program(), "crowd", stdin=subprocess.PIPE)
    try:
        assert agent.stdout.readline() == "running\n"
        tools.wait_for(lambda: "beyond 1,024" in phost("report", "-i", data, check=False).stdout)
    finally:
        agent.communicate(timeout=120)
    assert "processes" in [reason for reason, _, _ in omissions(phost, data)]
    report = phost("report", "-i", data)
    [advice] = re.findall("Lost in the agent.*", report.stdout + report.stderr)
    assert "fewer processes" in advice and "link" not in advice


def last_file_with(phost, data, function):
    """Cuts before every sample."""
    phost("receive", data, "-o", data.with_name("part"), "--switch-output", "1B")
    return next(each for each in sorted(data.parent.glob("part*"), reverse=True)
                if function in phost("report", "-i", each, check=False).stdout)


@pytest.mark.parametrize("stacks", [[], ["--call-graph", "dwarf"]])
def test_a_carried_block_is_not_named_by_a_later_library(phost, record, stacks):
    plugins = [program("plugin.c", f"-shared -fPIC -DNAME=in_{n} -DSIZE={n * UNIT}")
               for n in (1, 2)]
    data = record(*stacks, program(), "plugins", *plugins, option="--heap=64K")
    live = heap.sizes(phost, last_file_with(phost, data, "late"), "heap-live")
    assert (live["early"], live["in_2"]) == (UNIT, 2 * UNIT)
    assert live.get("in_1", 0) + live.get("[unknown bytes]", 0) == UNIT


@pytest.mark.parametrize("stacks", [[], ["--call-graph", "dwarf"]])
def test_a_carried_blocks_caller_is_not_named_by_a_later_library(phost, record, stacks):
    plugins = [program("plugin.c", f"-shared -fPIC -DNAME=in_{n} -DSIZE={n * UNIT} "
                                   "-Dmalloc=for_plugin") for n in (1, 2)]
    data = record(*stacks, program(flags="-rdynamic"), "plugins", *plugins, option="--heap=64K")
    printed = phost("script", "-i", last_file_with(phost, data, "late"), "--event", "heap-live",
                    "-F", "period,ip,sym").stdout
    callers = dict(re.findall(r"(\d+) *\n\s+\w+ for_plugin\n\s+\w+ (\S+)", printed))
    assert callers[str(2 * UNIT)] == "in_2" and callers.get(str(UNIT)) != "in_2"


def test_each_file_of_a_long_run_says_what_is_not_covered(phost, record):
    data = record(program(), "filter", "prctl", "gettid")
    phost("receive", data, "-o", data.with_name("part"), "--switch-output", "1B")
    told = [each for each in data.parent.glob("part*")
            if "seccomp" in phost("report", "-i", each, check=False).stdout]
    assert len(told) >= 2

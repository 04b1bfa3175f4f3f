"""`record --heap` on this machine: the library and the agent, with real C libraries."""

import os
import re
import shutil
import signal

import pytest

from support import dynamic_libc, heap, reports, tools
from support.links import finish
from support.relay import BAUD_115200, SerialRelay

UNIT = 64 << 10
FLAGS = "-O2 -g -pthread -fno-builtin"
LIBCS = {"musl": dynamic_libc.native_musl, "uclibc": dynamic_libc.native_uclibc}


def program(source, libc="glibc", flags=FLAGS):
    if libc == "glibc":
        return tools.compile_program(tools.native_arch(), f"heap/{source}", flags, libc="glibc")
    return dynamic_libc.compile_program(LIBCS[libc](), f"heap/{source}", flags)


@pytest.fixture(params=["glibc", "musl", "uclibc"])
def cases(request):
    return program("cases.c", request.param)


@pytest.fixture
def record(ptarget, tmp_path):
    """Returns the capture."""
    def run(*command, option="--heap", **options):
        result = ptarget("record", option, "-o", tmp_path / "run.cap", *command, **options)
        assert "dropped" not in result.stderr
        return tmp_path / "run.cap"

    return run


def test_every_form_of_allocation_counts_once_and_exactly(phost, record, cases):
    data = record(cases, "forms")
    live, allocated = (
        {name: size / UNIT for name, size in heap.sizes(phost, data, event).items()
         if re.match("by_|cut_|for_", name)} for event in ("heap-live", "heap-allocated"))
    common = {"by_calloc": 2, "by_realloc": 3, "by_memalign": 4, "by_aligned_alloc": 5,
              "by_valloc": 7, "by_mremap": 9}
    for each in live, allocated:
        assert each.pop("by_posix", 0) + each.pop("by_posix_memalign", 0) == 6
    # A realloc() that failed has left one block of by_malloc.
    assert live == {**common, "by_malloc": 1, "cut_a_mapping": 5}
    assert allocated == {**common, "by_malloc": 2, "by_mmap": 16, "for_a_moment": 50}
    assert heap.sizes(phost, data, "heap-peak")["for_a_moment"] == 50 * UNIT
    stacks = heap.summary(phost, data)["trust"]["stacks"]
    assert stacks["whole"] == stacks["unwound"]


@pytest.mark.parametrize("arch, emulator", [
    ("aarch64", "aarch64"), ("armv5", "arm"), ("i386", "i386"), ("powerpc", "ppc"),
    ("riscv64", "riscv64")])
def test_other_cpus_libraries_pass_each_call_on_unchanged(arch, emulator):
    """No agent listens here. At -O1 the program keeps errno's address in PowerPC's r31."""
    library = tools.ROOT / "build" / arch / heap.LIBRARY
    tools.make(library.relative_to(tools.ROOT))
    cases = tools.compile_program(arch, "heap/cases.c", "-O1 -pthread -fno-builtin", libc="glibc")
    root = "/usr/" + tools.describe(arch, "CROSS").rstrip("-")
    ran = tools.run(f"qemu-{emulator}", "-L", root, "-E", f"LD_PRELOAD={library}", cases, "forms")
    assert (ran.stdout, ran.stderr) == ("done\n", "")


def test_small_blocks_are_estimated_without_bias(phost, record, cases):
    allocated = heap.by_function(phost, record(cases, "small"), "heap-allocated")
    for name in "small_calloc", "small_realloc":
        heap.assert_near(allocated[name], 10_000_000)
    heap.assert_near(allocated.get("small_aligned") or allocated["by_posix_memalign"], 10_000_000)


def test_new_is_counted_at_its_caller(phost, record):
    data = record(program("objects.cc", flags="-O2 -g -std=c++17"))
    live = heap.sizes(phost, data, "heap-live")
    assert {name: size / UNIT for name, size in live.items() if name.startswith("by_")} == \
        {"by_new": 1, "by_array": 2, "by_aligned": 3, "by_nothrow": 4}


def test_threads_that_free_each_others_blocks_leave_nothing(phost, record, cases):
    data = record(cases, "threads")
    assert "hand_over" not in heap.sizes(phost, data, "heap-live")
    assert heap.summary(phost, data)["suspects"] == []
    for thread in range(4):
        own = heap.by_function(phost, data, "heap-allocated", "--comms", f"hand-{thread}")
        heap.assert_near(own["hand_over"], 8000 * 3000)


# uClibc-ng doesn't take its allocator's lock around a fork, so there the child may hang without us.
@pytest.mark.parametrize("cases", ["glibc", "musl"], indirect=True)
def test_fork_and_exec_in_a_threaded_program(phost, record, cases):
    data = record(cases, "forks")
    allocated, live = (heap.sizes(phost, data, event) for event in ("heap-allocated", "heap-live"))
    assert (allocated["in_child"], allocated["after_exec"]) == (20 * 32 * UNIT, 10 * 48 * UNIT)
    # The children freed their own copies, and took their blocks with them.
    assert live["before_fork"] == 2 * 16 * UNIT
    assert not {"in_child", "after_exec", "hand_over"} & set(live)
    assert heap.summary(phost, data)["suspects"] == []


def test_commands_in_a_row_make_no_common_peak(phost, record):
    cases = program("cases.c")
    data = record("sh", "-c", f"for i in 1 2 3 4 5 6 7 8; do {cases} execed; done; true")
    assert heap.sizes(phost, data, "heap-allocated")["after_exec"] == 8 * 48 * UNIT
    for event in "heap-peak", "heap-live":
        found = heap.sizes(phost, data, event)
        assert found["after_exec"] == 48 * UNIT and sum(found.values()) < 2 * 48 * UNIT


def test_a_process_outlives_its_main_thread(phost, record):
    live = heap.sizes(phost, record(program("cases.c"), "orphan"), "heap-live")
    assert (live["by_malloc"], live["on_thread"]) == (UNIT, 2 * UNIT)


def test_a_stack_copy_stops_at_a_guard_page(phost, record, cases):
    assert heap.sizes(phost, record(cases, "guarded"), "heap-live")["on_thread"] == UNIT


def test_libraries_that_take_turns_at_one_address_keep_their_names(phost, record):
    plugins = [program("plugin.c", flags=f"-O2 -g -shared -fPIC -DNAME=in_{n} -DSIZE={n * UNIT}")
               for n in (1, 2)]
    live = heap.sizes(phost, record(program("cases.c"), "plugins", *plugins * 3), "heap-live")
    assert (live["in_1"], live["in_2"]) == (3 * UNIT, 6 * UNIT)


def test_a_buffer_that_grows_by_realloc_is_a_suspect(phost, record):
    found = heap.summary(phost, record(program("cases.c"), "grow"))
    assert [heap.names(each)[0] for each in found["suspects"]] == ["growing_buffer"]


def test_evenly_spaced_blocks_all_find_room_in_the_table(phost, record):
    data = record(program("cases.c"), "spaced", option="--heap=1K")
    assert heap.sizes(phost, data, "heap-live")["spaced_block"] == \
        heap.sizes(phost, data, "heap-allocated")["spaced_block"]


def test_a_full_table_is_thinned_without_bias(phost, record):
    data = record(program("cases.c"), "crowd", option="--heap=512")
    for event in "heap-live", "heap-peak", "heap-allocated":
        found = heap.by_function(phost, data, event)
        heap.assert_near(found["kept_small"], 20000 * 100)
        heap.assert_near(found["kept_large"], 20000 * 700)
    assert heap.by_function(phost, data, "heap-live")["kept_large"].error < 20000 * 700 / 20
    assert {heap.names(each)[0] for each in heap.summary(phost, data)["suspects"]} == \
        {"kept_small", "kept_large"}


def test_blocks_that_stand_for_many_make_no_peak_by_chance(phost, ptarget, tmp_path):
    ptarget("record", "--heap", "-o", tmp_path / "run.cap", program("cases.c"), "starved")
    found = heap.summary(phost, tmp_path / "run.cap")
    assert found["trust"]["thinned"] > 10000
    assert found["live"] <= found["peak"] <= found["live"] + UNIT


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_the_workload_runs_on_without_the_agent(phost, ptarget, tmp_path, how):
    capture, sign = tmp_path / "run.cap", tmp_path / "go on"
    agent = ptarget.start("record", "--heap", "-o", capture, program("cases.c"), "until", sign)
    try:
        assert agent.stdout.readline() == "running\n"
        tools.wait_for(lambda: "by_malloc" in phost("report", "-i", capture, check=False).stdout)
        agent.send_signal(how)
        sign.touch()
        assert [agent.stdout.readline() for _ in range(2)] == ["done\n"] * 2
        agent.send_signal(signal.SIGCONT)
        agent.wait(60)
    finally:
        sign.touch()
        agent.kill()
        agent.communicate()
    assert "hand_over" not in heap.sizes(phost, capture, "heap-live")
    if how == signal.SIGSTOP:
        heap.assert_near(heap.by_function(phost, capture, "heap-live")["until"], 20000 * 20000)


def test_a_full_line_keeps_the_leak_and_the_totals(phost, ends):
    with SerialRelay(rate=BAUD_115200) as relay:
        desk = ends.desk(relay.desk)
        agent = ends._start(ends.ptarget, "record", "--heap", "-o", relay.agent,
                            program("service.c"), 30000, 500, 1500)
        assert finish(agent) == finish(desk)
    found = heap.summary(phost, ends.data)
    assert found["trust"]["thinned"] > 0 and found["unconfirmed"] == 0
    assert found["trust"]["lost"]["agent"] == 0
    assert found["brief"] > 0 and "peak       at least" in phost("report", "-i", ends.data).stdout
    assert [heap.names(each)[:4] for each in found["suspects"]] == [heap.SERVICE_STACK]
    live = heap.by_function(phost, ends.data, "heap-live")
    assert "parse_part" not in live
    heap.assert_near(live["remember_session"], 30000 * 500)
    heap.assert_near(heap.by_function(phost, ends.data, "heap-allocated")["parse_part"],
                     30000 * 20000)


@pytest.mark.parametrize("leaked", [0, 2000])
def test_releases_lost_on_a_one_way_link_are_no_leak(phost, record, leaked):
    capture = record(program("service.c"), 20000, leaked, 300)
    whole, damaged = capture.read_bytes(), capture.with_name("damaged.cap")
    for part in 3, 5, 7:
        damaged.write_bytes(whole[:len(whole) * part // 10] + whole[len(whole) * part // 10 + 999:])
        found = heap.summary(phost, damaged)
        assert found["trust"]["lost"]["link"] > 0
        assert "parse_part" not in heap.sizes(phost, damaged, "heap-live")
        assert {heap.names(each)[0] for each in found["suspects"]} <= {"remember_session"}
        # The agent's last list has every live block, if not its stack.
        assert found["live"] == heap.summary(phost, capture)["live"]
    # Without that list, what may have been released is left out.
    damaged.write_bytes(damaged.read_bytes()[:len(whole) * 9 // 10])
    assert heap.summary(phost, damaged)["live"] < found["live"] + 20 * UNIT


def test_the_peak_and_the_total_are_valgrinds(phost, record):
    command = ["sqlite3", ":memory:", f".read {tools.PROGRAMS}/job.sql"]
    data = record(*command)
    said = tools.run("valgrind", "--tool=dhat", "--dhat-out-file=/dev/null", *command,
                     timeout=600).stderr
    total, peak = (int(re.search(rf"{name}: +([\d,]+) bytes", said)[1].replace(",", ""))
                   for name in ("Total", "At t-gmax"))
    found = heap.summary(phost, data)
    for event, ours, truth in ("heap-allocated", found["allocated"], total), \
                              ("heap-peak", found["peak"], peak):
        error = sum(each.error ** 2 for each in heap.by_function(phost, data, event).values()) ** .5
        assert abs(ours - truth) <= (max(truth / 10, 5 * error) if found["trust"]["thinned"]
                                     else truth / 10)
    assert found["suspects"] == []


def test_another_preloaded_library_stays_and_nothing_else_changes(ptarget, tmp_path):
    other = program("plugin.c", flags="-O2 -shared -fPIC -DNAME=in_1 -DSIZE=1")
    shown = ptarget("record", "--heap", "-o", tmp_path / "run.cap", "sh", "-c",
                    "env; ls /proc/$$/fd", env={"LD_PRELOAD": str(other), "A": "b"}).stdout
    assert re.findall("^LD_PRELOAD=(.*)", shown, re.M) == \
        [f"{ptarget.path.resolve().with_name(heap.LIBRARY)}:{other}"]
    assert "A=b\n" in shown and re.findall(r"^\d+$", shown, re.M) == ["0", "1", "2"]


def test_the_library_is_sent_once_and_beside_the_agent(phost, ptarget, tmp_path):
    """The agent that is installed there has no library, and so won't do."""
    (tmp_path / "bin").mkdir()
    shutil.copy(ptarget, tmp_path / "bin")
    env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "TMPDIR": str(tmp_path), "HOME": str(tmp_path)}
    for is_first in True, False:
        said = phost("record", "--console", "exec:sh", "--heap", program("cases.c"), "execed",
                     cwd=tmp_path, env=env).stderr
        assert (f"{heap.LIBRARY} too" in said) == is_first
        assert heap.sizes(phost, tmp_path / "perf.data", "heap-live")["after_exec"] == 48 * UNIT


def test_each_file_of_a_long_run_names_the_leak(phost, record, tmp_path):
    capture = record(program("service.c"), 6000, 2000, 5000)
    whole = heap.summary(phost, capture)
    phost("receive", capture, "-o", tmp_path / "part", "--switch-output", "1s")
    # The last may begin after the process's end.
    parts = [each for each in sorted(tmp_path.glob("part*"))
             if "heap-peak" in phost("report", "-i", each, check=False).stdout]
    assert len(parts) >= 2
    found = [heap.summary(phost, each) for each in parts]
    assert sum(each["allocated"] for each in found) == whole["allocated"]
    assert heap.sizes(phost, parts[-1], "heap-live") == heap.sizes(phost, capture, "heap-live")
    assert all(each["resident"] and not each["unconfirmed"] for each in found)
    # The cache is full by then, and only renews its entries.
    later = found[len(found) // 2:]
    assert {heap.names(each)[0] for part in later for each in part["suspects"]} <= \
        {"remember_session"}
    assert heap.SERVICE_STACK in [heap.names(each)[:4] for part in found[1:]
                                  for each in part["suspects"]]


def test_what_cannot_be_preloaded_is_refused_with_a_way_out(ptarget, tmp_path):
    def refusal(*words, agent=ptarget, status=1):
        result = agent("record", *words, cwd=tmp_path, check=False)
        assert result.returncode == status and "served" not in result.stdout
        return result.stderr

    static = tools.compile_program(tools.native_arch(), "heap/service.c")
    assert re.search("is static.*page-faults", refusal("--heap", static, 1))
    assert re.search("start the command.*page-faults", refusal("--heap", "-p", 1, status=2))
    foreign = tools.compile_program("armv7", "heap/service.c", libc="glibc")
    assert "another CPU" in refusal("--heap", foreign, 1)
    if os.geteuid() == 0:
        setuid = shutil.copy(program("service.c"), tmp_path)
        os.chown(setuid, 65534, 65534)
        os.chmod(setuid, 0o4755)
        assert re.search("setuid.*page-faults", refusal("--heap", setuid, 1))
    for word in "--heap=0", "--heap=2G", "--heap=x", "--heap=-1":
        assert "takes a size" in refusal(word, "true", status=2)
    for word in "-ecs", "--sampler=ptrace":
        assert "-e, -F" in refusal("--heap", word, "true", status=2)
    alone = tools.Program(shutil.copy(ptarget, tmp_path))
    assert heap.LIBRARY in refusal("--heap", "true", agent=alone)

    script = tmp_path / "script"
    script.write_text(f"#!{static} 0\n")
    script.chmod(0o755)
    assert "no process loaded" in ptarget("record", "--heap", script, cwd=tmp_path).stderr


def test_stock_perf_reads_the_recording_and_its_export(phost, record, tmp_path):
    capture = record(program("cases.c"), "forms")
    phost("receive", capture, "-o", tmp_path / "perf.data")
    assert "heap-block" in reports.perf("report", "--stdio", "-i", tmp_path / "perf.data").stdout
    phost("export", "-i", capture, "-f", "perf", "-o", tmp_path / "export.data")
    printed = reports.perf("script", "-G", "-F", "event,period,ip,sym", "-i",
                           tmp_path / "export.data").stdout
    assert re.search(rf"{9 * UNIT} +heap-live: +\w+ by_mremap", printed)
    assert heap.sizes(phost, tmp_path / "export.data", "heap-peak") == \
        heap.sizes(phost, capture, "heap-peak")

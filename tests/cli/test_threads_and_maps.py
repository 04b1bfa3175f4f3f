"""Whose a sample is, and what was mapped at its address at its time."""

import random

import pytest

from support import naming, perfdata, reports
from support.perfdata import PerfData
from support.samples import samples

OS_RELEASE = 4  # The feature section.


@pytest.fixture
def data():
    data = PerfData()
    data.clock = data.event("cpu-clock")
    data.comm(7, "shell")
    data.mmap(7, 0x1000, 0x1000, "/bin/shell")
    return data


@pytest.fixture
def places(phost, data, tmp_path):
    return lambda: [(s.comm, s.dso) for s in samples(phost, data.write(tmp_path / "perf.data"))]


def test_a_child_has_a_copy_of_its_parents_mappings(data, places):
    data.fork(8, 8, 7)
    data.mmap(7, 0x1000, 0x1000, "/parent")
    data.mmap(8, 0x5000, 0x1000, "/child")
    for pid, address in ((8, 0x1000), (7, 0x1000), (8, 0x5000), (7, 0x5000)):
        data.sample(data.clock, pid, address)
    assert [dso for _, dso in places()] == ["/bin/shell", "/parent", "/child", "[unknown]"]


def test_threads_share_mappings_but_not_names(data, places):
    data.fork(7, 9, 7)
    data.comm(7, "worker", tid=9)
    data.mmap(7, 0x5000, 0x1000, "/lib/late.so")
    data.sample(data.clock, 7, 0x5000, tid=9)
    data.sample(data.clock, 7, 0x5000)
    assert places() == [("worker", "/lib/late.so"), ("shell", "/lib/late.so")]


def test_exec_drops_the_mappings_and_renaming_does_not(data, places):
    data.comm(7, "renamed")
    data.sample(data.clock, 7, 0x1000)
    data.comm(7, "app", misc=perfdata.MISC_EXEC)
    data.sample(data.clock, 7, 0x1000)
    assert places() == [("renamed", "/bin/shell"), ("app", "[unknown]")]


@pytest.mark.parametrize("name, mappings, is_exec", [
    ("app", {0x8000: "/bin/app"}, True),
    ("script", {0x1000: "/bin/busybox"}, True),
    ("script", {0x8000: "/bin/python", 0x9000: "/lib/ld-2.19.so"}, True),
    ("link", {0x8000: "/bin/busybox", 0x9000: "[vdso]"}, True),
    ("renamed", {0x8000: "/lib/plugin.so", 0x9000: "/lib/libm.so.6"}, False),
    ("shell", {0x1000: "/bin/shell"}, False)])
def test_before_linux_3_16_the_mappings_tell_an_exec(data, places, name, mappings, is_exec):
    data.sections[OS_RELEASE] = data.string("3.10.14")
    data.mmap(7, 0x5000, 0x1000, "/lib/old.so")
    data.comm(7, name)
    for start, path in mappings.items():
        data.mmap(7, start, 0x1000, path)
    for address in 0x5000, *mappings:
        data.sample(data.clock, 7, address)
    assert [dso for _, dso in places()] == ["[unknown]" if is_exec else "/lib/old.so",
                                            *mappings.values()]


def test_a_thread_is_known_on_its_way_out(data, places):
    data.exit(7)
    data.sample(data.clock, 7, 0x1000)
    assert places() == [("shell", "/bin/shell")]


def test_a_process_outlives_its_first_thread(data, places):
    data.fork(7, 9, 7)
    data.exit(7)
    for pid in range(100, 3000):
        data.fork(pid, pid, 1)
        data.exit(pid)
    data.sample(data.clock, 7, 0x1000, tid=9)
    assert places() == [("shell", "/bin/shell")]


def test_a_reused_pid_has_nothing_of_its_former_owner(data, places):
    data.comm(5, "init")
    data.exit(7)
    data.fork(7, 7, 5)
    data.sample(data.clock, 7, 0x1000)
    assert places() == [("init", "[unknown]")]


def test_unknown_threads_go_by_number(data, places):
    data.sample(data.clock, 44, 0x1000)
    data.sample(data.clock, 0, 0x1000)
    assert places() == [(":44", "[unknown]"), ("swapper", "[unknown]")]


def test_names_stay_text(data, places):
    data.comm(7, "a\x1b[2J\nb")
    data.mmap(7, 0x1000, 0x1000, b"/\xff\x07")
    data.sample(data.clock, 7, 0x1000)
    assert places() == [("a?[2J?b", "/??")]


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_mappings_agree_with_a_page_table(phost, tmp_path, seed):
    data, choice, pages, expected = PerfData(), random.Random(seed), {}, []
    event = data.event("cpu-clock", chains=True)
    for step in range(400):
        first, count, offset = (choice.randrange(1, limit) for limit in (60, 12, 50))
        code = choice.random() < 0.8
        data.mmap(7, first << 12, count << 12, f"/file{step}", offset << 12,
                  misc=0 if code else perfdata.MISC_MMAP_DATA)
        for page in range(count):
            pages[first + page] = (offset + page, f"/file{step}") if code else None
        for page in choice.sample(range(1, 75), 5):
            within = choice.choice((0, 0xfff))
            data.sample(event, 7, page << 12 | within)
            page, name = pages.get(page) or (page, "[unknown]")
            expected += [f"{page << 12 | within:x}", f"({name})"]
    path = data.write(tmp_path / "perf.data")
    assert phost("script", "-F", "ip,dso", "-i", path).stdout.split() == expected


def test_leader_sampling_gives_each_member_what_it_gained(phost, tmp_path):
    data = PerfData()
    events = [data.event(name, fields=perfdata.SAMPLE_READ,
                         read_format=perfdata.FORMAT_GROUP | perfdata.FORMAT_ID)
              for name in ("cpu-clock", "page-faults")]
    for clock, faults in ((10, 2), (25, 2), (45, 9)):
        data.sample(events[0], 7, 0x1000, read=(2, clock, events[0].id, faults, events[1].id))
    assert [(s.event, s.period) for s in samples(phost, data.write(tmp_path / "perf.data"))] == [
        ("cpu-clock", 10), ("page-faults", 2), ("cpu-clock", 15), ("cpu-clock", 20),
        ("page-faults", 7)]


def test_a_threads_first_name_also_holds_for_its_earlier_samples(phost, data, tmp_path):
    for name in ("first", "second"):
        data.sample(data.clock, 44, 0x1000)
        data.comm(44, name)
    (_, rows), = reports.weights(phost, "-i", data.write(tmp_path / "perf.data"), sort="comm")
    assert rows == {("first",): (2, 2)}


def test_a_kernel_caller_at_a_functions_start(phost, data, tmp_path):
    """It is the last call of the function before, unless entry code put the address there."""
    text = perfdata.KERNEL_START
    names = ("_text", "never_comes_back", "next", "ret_fast_syscall", "_etext")
    (tmp_path / "kallsyms").write_text(
        "".join(f"{text + 16 * index:x} T {name}\n" for index, name in enumerate(names)))
    data.mmap(-1, text, 64, "[kernel.kallsyms]_text", text)
    data.sample(data.event("task-clock", chains=True), 7, [text + 4, text + 32, text + 48])
    result = phost("script", "-F", "ip,sym", "--kallsyms", tmp_path / "kallsyms", "-i",
                   data.write(tmp_path / "perf.data"))
    assert result.stdout.split()[3::2] == ["never_comes_back", "ret_fast_syscall"]


def test_a_path_with_two_build_ids_and_no_stamps_has_no_names(names, tmp_path):
    """Release 0.1.0 recorded a replaced program so."""
    program = naming.build()
    naming.install(program, tmp_path / "usr/bin/app")
    recording = naming.recording_of(program, "main")
    assert names(recording, "--symfs", tmp_path) == ["main"]
    recording.build_ids.clear()
    for identity in "ab" * 20, naming.build_id(program):
        recording.build_id("/usr/bin/app", identity)
    assert names(recording, "--symfs", tmp_path) == [None]

"""phost lock contention against stock perf, and the durations of probed calls."""

import random
import re

import pytest

from support import reports, tools, traces

BEGIN, END = "lock:contention_begin", "lock:contention_end"
SPIN, READ, WRITE, MUTEX = 1, 2, 4, 32
NAMES = ["__sched_text_start", "__mutex_lock", "mutex_lock", "rwsem_down_read_slowpath",
         "down_read", "__sched_text_end", "__lock_text_start", "queued_spin_lock_slowpath",
         "_raw_spin_lock", "__lock_text_end", "open_file", "read_page", "add_timer", "first",
         "second"]
LOCKS = [(MUTEX, "__mutex_lock", "mutex_lock", "open_file"),
         (READ, "rwsem_down_read_slowpath", "down_read", "read_page"),
         (SPIN, "queued_spin_lock_slowpath", "_raw_spin_lock", "add_timer")]


def lock_trace(**options):
    trace = traces.Trace(BEGIN, END, chains=True, **options)
    for pid in (7, 8, 9):
        trace.comm(pid, f"app{pid}")
    return trace


def contention(phost, tmp_path, *options):
    return phost("lock", "contention", "-i", tmp_path / "perf.data", "--kallsyms",
                 tmp_path / "kallsyms", *options).stdout


@pytest.fixture
def waits(tmp_path):
    at = traces.kallsyms(tmp_path / "kallsyms", NAMES)
    trace, chance, waiting = lock_trace(), random.Random(1), {}
    for _ in range(600):
        pid = chance.choice([7, 8, 9])
        time = trace.time + chance.randrange(1, 10**chance.randrange(2, 9))
        if pid in waiting:
            flags, stack = waiting.pop(pid)
            if flags == MUTEX:
                trace.hit(BEGIN, flags, MUTEX, pid=pid, stack=stack, time=time)
            trace.hit(END, flags, 0, pid=pid, stack=stack, time=time + 1)
            continue
        flags, slow, *callers = chance.choice(LOCKS)
        stack = [at[name] for name in (slow, slow, *callers, chance.choice(["first", "second"]))]
        trace.hit(BEGIN, flags, flags | SPIN * (flags == MUTEX), pid=pid, stack=stack, time=time)
        waiting[pid] = flags, stack
    assert waiting
    return trace.write(tmp_path / "perf.data")


@pytest.mark.parametrize("options", ["", "-t", "-k wait_min -F contended,avg_wait",
                                     "-E 2 -k wait_max", "--max-stack 4"])
def test_the_table_is_perfs(phost, waits, tmp_path, options):
    theirs = reports.perf("lock", "contention", "-i", waits, "--kallsyms", tmp_path / "kallsyms",
                          *options.split()).stderr
    assert contention(phost, tmp_path, *options.split()) == theirs and theirs.count("\n") > 3


def test_filters_and_other_views_apply(phost, waits, tmp_path):
    def counts(*options):
        text = contention(phost, tmp_path, "-q", *options)
        return [int(line.split()[0]) for line in text.splitlines()]

    assert len(counts("-l")) == 3
    assert counts("-Y", "rwsem") == counts("-S", "read_pa") != counts()
    assert sum(counts("--tid", 7)) + sum(counts("-c", "app8,app9")) == sum(counts())
    (_, rows), = reports.weights(phost, "-i", waits, "--event", "lock-wait", sort="comm")
    assert sorted(samples for samples, _ in rows.values()) == sorted(counts("-t"))


def test_no_wait_reaches_across_lost_records(phost, tmp_path):
    traces.kallsyms(tmp_path / "kallsyms", NAMES)
    trace = lock_trace(big_endian=True)
    trace.hit(BEGIN, 1, WRITE)
    trace.lost(2)
    for _ in range(2):
        trace.hit(END, 1, 0)
        trace.hit(BEGIN, 1, WRITE)
    trace.write(tmp_path / "perf.data")
    assert contention(phost, tmp_path, "-qt").split()[:3] == ["3", "1.00", "ms"]


@pytest.mark.parametrize("words, status, message", [
    ("contention", 1, "record with --lock"), ("report", 2, "is not 'contention'"),
    ("contention -k size", 2, "'size' is none of"), ("contention -Y door", 2, "no kind of lock")])
def test_errors(phost, tmp_path, words, status, message):
    result = phost("lock", *words.split(), "-i", traces.Trace(END).write(tmp_path / "perf.data"),
                   check=False)
    assert result.returncode == status and message in result.stderr


@pytest.mark.parametrize("arch, pushed", [("x86_64", 8), ("aarch64", 0)])
def test_a_return_is_paired_with_its_own_call(phost, tmp_path, arch, pushed):
    trace = traces.Trace("probe_app:work", "probe_app:work__return", arch=arch)
    # A call, or with a minus a return, by its stack pointer. Each takes a millisecond.
    for step in [-900, 800, 792, 784, -792, -800, 800, "lost", -800, 800, 800, -800, -800, 800]:
        if step == "lost":
            trace.lost(2)
        elif step > 0:
            trace.hit("probe_app:work", step)
        else:
            trace.hit("probe_app:work__return", pushed - step)
    text = phost("script", "-i", trace.write(tmp_path / "perf.data"), "--event", "calls").stdout
    assert re.findall(r" (\d)000000 +calls:work.*depth=(\d)", text) == [
        ("2", "1"), ("4", "0"), ("1", "1"), ("3", "0")]


def probed_calls(phost, tmp_path, steps):
    """A step is an entry, or with a minus a return, by the entry's stack pointer. Each takes a
    millisecond. Returns the calls' durations in those, and the report."""
    trace = traces.Trace("probe:work", "probe:work__exit1", "probe:work__tail2")
    for step in steps:
        if step == "lost":
            trace.lost(2)
        elif step == "exit":
            trace.exit(7)
        elif step > 0:
            trace.hit("probe:work", step)
        else:
            trace.hit("probe:work__exit1", -step - 16)
    path = trace.write(tmp_path / "perf.data")
    text = phost("script", "-i", path, "--event", "calls").stdout
    report = " ".join(phost("report", "-i", path).stdout.replace("#", " ").split())
    return [int(each) for each in re.findall(r" (\d)000000 +calls:work", text)], report


@pytest.mark.parametrize("steps, durations, note", [
    ([800, 784, 768, -800], [3], "2 calls with no return"),
    ([800, 800, -800], [1], "1 call with no return"),
    ([784, -800], [], "1 call with no return"),
    ([800, "lost", -800, 800, -800], [1], "1 call during which records were lost"),
    ([800, "lost"], [], "1 call during which records were lost"),
    ([-800, 800, -800], [1], "1 call with no start"),
    ([800, 784, -784], [1], "1 call that had not returned when the recording ended; the oldest "
                            "began 0.002000 s or more before that"),
    ([800, 784, "exit"], [], "2 calls that had not returned when the thread ended; the oldest "
                             "began 0.002000 s or more before that")])
def test_a_call_without_a_duration_is_counted(phost, tmp_path, steps, durations, note):
    found, report = probed_calls(phost, tmp_path, steps)
    assert found == durations and f"Left out of calls:work: {note}" in report


def test_calls_on_two_stacks_of_one_thread_all_have_durations(phost, tmp_path):
    found, report = probed_calls(phost, tmp_path, [800, 9000, -800, -9000])
    assert found == [2, 2] and "Left out" not in report


def test_the_desk_finds_a_function_by_any_of_its_names(phost, tmp_path):
    program = tools.compile_program(tools.native_arch(), "overloads.cc", libc="glibc")

    def find(name, *options):
        return phost("probe", *options, f"./overloads:{name}", check=False,
                     cwd=tmp_path if options else program.parent)

    address, = re.findall(r"0*(\w+) T _ZN5shape4areaEi\n", tools.run("nm", program).stdout)
    for name in ("_ZN5shape4areaEi", "shape::area(int)", f"shape::area@0x{address}"):
        assert re.fullmatch(rf"./overloads:[^@]*@0x{address},0x\w+,e0x{address},r\S+\n",
                            find(name).stdout)
    assert find("main", "--symfs", program.parent).stdout == find("main").stdout != ""
    for name, message in [("shape::area", f"shape::area@0x{address} for shape::area(int)"),
                          ("chosen", "only chooses a function"), ("absent", "no such function")]:
        assert find(name).returncode == 1 and message in find(name).stderr

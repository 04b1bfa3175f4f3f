"""record -d and -W, the sort keys for data, and c2c report, beside stock perf."""

import random
import re
import subprocess
from collections import Counter

import pytest

from support import memory_files as mem
from support import perfdata, reports, tools

SOURCES = [mem.LOAD | mem.HIT | each for each in (
    mem.L1, mem.L1 | mem.LOCKED | mem.TLB_L1_HIT, mem.FILL_BUFFER | mem.BLOCKED_BY_DATA,
    mem.L2 | mem.BLOCKED_BY_ADDRESS, mem.L2 | mem.PEER, mem.L3 | mem.SNOOP_HIT, mem.L3 | mem.HITM,
    mem.L3 | mem.HITM | mem.LOCKED, mem.L3 | mem.PEER, mem.LOCAL_RAM | mem.SNOOP_HIT,
    mem.LOCAL_RAM | mem.SNOOP_MISS, mem.REMOTE_RAM, mem.REMOTE_RAM_2 | mem.SNOOP_HIT,
    mem.REMOTE_CACHE | mem.HITM, mem.REMOTE_CACHE_2 | mem.SNOOP_HIT, mem.REMOTE_CACHE | mem.PEER,
    mem.L3 | mem.REMOTE | mem.HITM, mem.IO, mem.UNCACHED)]
SOURCES += [mem.LOAD | mem.MISS | mem.L3, 0x5080021, *(mem.STORE | each for each in (
    mem.HIT | mem.L1, mem.MISS | mem.L1, mem.HIT | mem.UNCACHED, mem.LEVEL_UNKNOWN))]


def contended(sources=SOURCES, **options):
    """Every kind of access, to lines of a process's own, of a shared file and of no mapping."""
    data, pick = mem.Accesses(**options), random.Random(1)
    lines = [mem.DATA, mem.DATA + 64, mem.SHARED, mem.SHARED + 0x1000, 0x900000]
    for _ in range(3000):
        line, offset = pick.choices(lines, [9, 5, 14, 2, 1])[0], pick.choice([0, 8, 56])
        data.access(line + offset if pick.random() < 0.98 else 0, pick.choice(sources),
                    pid=pick.choice([7, 7, 8]), ip=mem.CODE + 16 * pick.randrange(2),
                    weight=pick.randrange(4, 300), physical=line + (line >= mem.SHARED) * 2**30,
                    cpu=pick.randrange(4))
    return data


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return contended().write(tmp_path_factory.mktemp("c2c") / "perf.data")


def both(phost, *arguments):
    return [program(*arguments).stdout for program in (phost, reports.perf)]


@pytest.mark.parametrize("display", ["tot", "lcl", "rmt", "peer"])
def test_c2c_totals_and_lines_are_perfs(phost, recording, display):
    ours, theirs = (text.split("Pareto")[0].split("Shared Data Cache Line Table") for text in both(
        phost, "c2c", "report", "--stdio", "-i", recording, "-d", display))
    assert ours[0].splitlines() == theirs[0].splitlines()
    # Lines that tie may come in either order, so their index is left out.
    rows = [sorted(line.split()[1:] for line in reports.body(table) if "0x" in line)
            for table in (ours[1], theirs[1])]
    assert len(rows[0]) >= 6 and rows[0] == rows[1]


@pytest.mark.parametrize("options", ["", "-c pid,iaddr", "-N", "-NN"])
def test_c2c_offsets_are_perfs(phost, recording, options):
    texts = both(phost, "c2c", "report", "--stdio", "--no-source", "--full-symbols", "-i",
                 recording, *options.split())
    # A symbol that is unknown is named by its address, which each pads in its own way.
    ours, theirs = (sorted(re.sub(r"\[\.\] \S+", "", line).split()
                           for line in text.split("Pareto")[1].splitlines() if "%  " in line)
                    for text in texts)
    assert len(ours) >= 36 and ours == theirs


def test_c2c_reads_the_other_byte_order(phost, recording, tmp_path):
    swapped = contended(big_endian=True).write(tmp_path / "perf.data")
    assert phost("c2c", "report", "-i", swapped).stdout == \
        phost("c2c", "report", "-i", recording).stdout


@pytest.mark.parametrize("key", ["symbol_daddr", "dso_daddr", "dcacheline", "mem", "snoop", "tlb",
                                 "locked", "blocked", "local_weight"])
def test_a_key_of_data_sums_as_in_perf(phost, tmp_path, key):
    # perf 6.1 puts peers and remote levels into other rows.
    usual = [source for source in SOURCES if not source & (mem.PEER | mem.REMOTE)]
    recording = contended(usual).write(tmp_path / "perf.data")

    def sums(program):
        text = program("report", "--stdio", "--mem-mode", "-i", recording, "--sort", key, "-n",
                       "--show-total-period", "-t", reports.SEPARATOR).stdout
        found = Counter()
        for _, samples, weight, name, *_ in reports.tables(text)[0].rows:
            found.update({(name, "samples"): int(samples), (name, "weight"): int(weight)})
        return found

    assert sums(phost) == sums(reports.perf)


def test_script_prints_perfs_memory_fields(phost, recording):
    ours, theirs = both(phost, "script", "-i", recording, "-F", "addr,data_src,weight,phys_addr")
    assert ours.split() == theirs.split()


@pytest.mark.parametrize("command, advice", [
    ("c2c report", "has no data sources"), ("report --mem-mode", "record with -d -W"),
    ("report --sort symbol_daddr", "record with -d"), ("report --sort weight", "record with -W")])
def test_a_recording_without_data_says_how_to_get_it(phost, tmp_path, command, advice):
    data = perfdata.PerfData()
    data.sample(data.event("cpu-clock"), 7, 0x1000)
    result = phost(*command.split(), "-i", data.write(tmp_path / "perf.data"), check=False)
    assert result.returncode == 1 and advice in result.stderr


@pytest.mark.parametrize("options", ["-d", "-d -W -g -e cpu-clock", "-d --call-graph dwarf"])
def test_page_faults_name_the_variable(phost, ptarget, compile_program, tmp_path, options):
    program = compile_program(tools.native_arch(), "touch_pages.c", libc="glibc")
    ptarget("record", "-e", "faults/period=1/", "-m", "4M", *options.split(), "--", program,
            cwd=tmp_path)
    phost("receive", tmp_path / "ptarget.cap", "-o", tmp_path / "perf.data")
    rows = reports.weights(phost, "-i", tmp_path / "perf.data", "-S", "touch",
                           sort="sym,symbol_daddr")[0][1]
    assert sum(count for (*_, name), (count, _) in rows.items() if "] zeroed+0x" in name) == 16
    ours, theirs = both(phost, "script", "-i", tmp_path / "perf.data", "-F", "addr")
    assert len(ours.split()) >= 16 and ours.split() == theirs.split()


def test_other_processes_mappings_stay_out(phost, ptarget, compile_program, tmp_path):
    program = compile_program(tools.native_arch(), "touch_pages.c", libc="glibc")
    with ptarget.start("record", "-d", "--", "sh", "-c", "echo ready; read go", cwd=tmp_path,
                       stdin=subprocess.PIPE) as agent:
        assert agent.stdout.readline() == "ready\n"
        tools.run(program)
        agent.communicate("\n")
    records = phost("script", "--show-mmap-events", "-i", tmp_path / "ptarget.cap").stdout
    assert "[stack]" in records and "touch_pages" not in records

"""Reading perf.data: its layouts, where it comes from, damage, and the limits."""

import os
import random
import resource
import struct
import subprocess

import pytest

from support import perfdata, reports, tools
from support.perfdata import PerfData
from support.samples import SCRIPT, parse, samples

EXPECTED = [("app", 7, 8, 3 + index, 0x1010 + index, "/bin/app") for index in range(20)]


def build(fields=0, **layout):
    data = PerfData(**layout)
    event = data.event("cpu-clock", fields=fields)
    data.event("page-faults", fields=fields)
    data.comm(7, "app", tid=8)
    data.mmap(7, 0x1000, 0x1000, "/bin/app")
    for index in range(20):
        data.sample(event, 7, [0x1010 + index, 0x1800], period=3 + index, tid=8, raw=b"abcde")
    return data


def essence(found):
    return [(s.comm, s.pid, s.tid, s.period, s.ip, s.dso) for s in found]


def data_offset(image):
    return struct.unpack_from("<Q", image, 40)[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "perf.data"


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("word_size", [4, 8])
@pytest.mark.parametrize("attr_size", [64, 128, 256])
def test_every_layout_gives_the_same_samples(phost, path, pipe, big_endian, word_size, attr_size):
    build(big_endian=big_endian, word_size=word_size, attr_size=attr_size).write(path, pipe)
    result = phost(*SCRIPT, "-i", path)
    assert essence(parse(result.stdout)) == EXPECTED
    assert result.stderr == ""
    assert "hostname : board" in phost("report", "--stdio", "--header", "-i", path).stdout


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_sample_fields_is_stepped_over(phost, path, seed):
    choice = random.Random(seed)
    fields = (choice.getrandbits(24) if seed else 2**24 - 1) & ~perfdata.SAMPLE_READ
    build(fields | perfdata.CALLCHAIN, big_endian=seed % 2).write(path)
    assert essence(samples(phost, path)) == EXPECTED
    assert phost("script", "-F", "ip", "-i", path).stdout.split()[:4] == ["10", "800", "11", "800"]


def test_the_other_byte_order_mirrors_bit_fields(phost, path):
    data = PerfData(big_endian=True, word_size=4, arch="mips")
    data.event("cpu-clock", flags=(1, 5, 23))
    flags = phost("evlist", "-v", "-i", data.write(path)).stdout
    assert all(f"{flag}: 1" in flags for flag in ("inherit", "exclude_kernel", "mmap2"))
    assert "disabled" not in flags and "exclude_user" not in flags


@pytest.mark.parametrize("big_endian", [False, True])
def test_the_magic_of_old_perf_versions(phost, path, big_endian):
    path.write_bytes(b"PERFFILE" + build(big_endian=big_endian).file_bytes()[8:])
    assert essence(samples(phost, path)) == EXPECTED


def test_no_file_of_the_corpus_is_called_damaged(phost, testdata):
    for row in (testdata / "corpus/expected.tsv").read_text().splitlines()[1:]:
        result = phost("report", "--stdio", "-i", testdata / "corpus" / row.split()[0])
        assert "warning" not in result.stderr and "Left out" not in result.stdout, row


@pytest.mark.parametrize("name, function, least_named", [
    ("simpleperf/perf_no_unwind.data", "__arch_copy_to_user", 100),
    ("simpleperf/perf_with_add_counter.data", "_dl_addr", 8),
    ("simpleperf/perf_with_callchain_record.data", "__dl__rs_stir_if_needed", 99),
    ("simpleperf/perf_with_trace_offcpu_v2.data", "art::interpreter::DoCall<false, false>", 99),
    ("hiperf/report_test.data", "finish_task_switch", 95)])
def test_symbols_that_the_recorder_embedded(phost, testdata, name, function, least_named):
    text = phost("script", "-G", "-F", "ip,sym", "-i", testdata / "corpus" / name).stdout
    names = [line.split(None, 1)[1] for line in text.splitlines()]
    assert function in names
    assert 100 - 100 * names.count("[unknown]") / len(names) >= least_named


def test_a_big_endian_boards_recordings(phost, testdata):
    for name in ("flat.data", "pipe.data"):
        found = samples(phost, testdata / "recordings/mips" / name)
        in_split = [s for s in found if "/split" in s.dso]
        assert len(in_split) > 0.8 * len(found) > 50
        assert all("split" in s.comm and 0 < s.pid == s.tid < 32768 for s in in_split)


def test_a_newer_perfs_records_and_features_are_skipped(phost, path):
    data = build(attr_size=200)
    for at, type in enumerate((60, 99, 40000)):
        data.records.insert(5 * at + 3, data.pack("IHH", type, 0, 32) + b"\xff" * 24)
    data.sections |= {5: data.string("9.9"), 45: b"\xff" * 40, 250: b"another tool's section"}
    result = phost(*SCRIPT, "-i", data.write(path))
    assert (essence(parse(result.stdout)), result.stderr) == (EXPECTED, "")


@pytest.mark.parametrize("type", [perfdata.COMPRESSED, perfdata.COMPRESSED2])
@pytest.mark.parametrize("piece", [1, 100, 60000])
@pytest.mark.parametrize("pipe", [False, True])
def test_records_straddle_compressed_records(phost, path, type, piece, pipe):
    data = build()
    data.compress(type, piece)
    assert essence(samples(phost, data.write(path, pipe))) == EXPECTED


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("way", ["dash", "implied", "redirected", "fifo"])
def test_input_may_be_a_stream(phost, path, tmp_path, pipe, way):
    image = build().write(path, pipe).read_bytes()
    if way == "fifo":
        os.mkfifo(tmp_path / "fifo")
        with phost.start(*SCRIPT, "-i", tmp_path / "fifo") as reader:
            (tmp_path / "fifo").write_bytes(image)
            text = reader.communicate(timeout=60)[0]
    elif way == "redirected":
        with open(path) as file:
            text = phost(*SCRIPT, "-i", "-", stdin=file).stdout
    else:
        text = phost(*SCRIPT, *(["-i", "-"] if way == "dash" else []), input=image,
                     text=False).stdout.decode()
    assert essence(parse(text)) == EXPECTED


def test_rings_are_merged_by_time(phost, path):
    """A ring that is drained late may hold times from the round before."""
    data, choice, clocks = PerfData(cpus=True), random.Random(1), [1] * 4
    event = data.event("cpu-clock")
    for round in range(1, 30):
        for cpu in range(4):
            while clocks[cpu] < round * 1000 + cpu * 200:
                clocks[cpu] += choice.randrange(1, 90)
                data.sample(event, 7, 0x1000, cpu=cpu, time=clocks[cpu])
        data.round()
    times = [s.time for s in samples(phost, data.write(path))]
    assert times == sorted(times) and len(times) == len(data.records) - 29


def test_a_mapping_from_a_later_ring_comes_before_its_samples(phost, path):
    data = PerfData()
    data.sample(data.event("cpu-clock"), 7, 0x1010, time=2000)
    data.round()
    data.mmap(7, 0x1000, 0x1000, "/bin/app", time=1000)
    assert [s.dso for s in samples(phost, data.write(path))] == ["/bin/app"]


@pytest.mark.parametrize("pipe", [False, True])
def test_a_file_cut_anywhere_gives_its_whole_records(phost, path, pipe):
    data = build()
    image = data.write(path, pipe).read_bytes()
    start, size = image.index(data.records[2]), len(data.records[2])
    for length in range(0, len(image), 29):
        path.write_bytes(image[:length])
        result = phost(*SCRIPT, "-i", path, check=False)
        assert result.returncode in ((0,) if length >= start else (0, 1))
        assert essence(parse(result.stdout)) == EXPECTED[:max(0, (length - start) // size)]
        if not pipe or (length > start and (length - start) % size):
            assert str(path) in result.stderr


def test_a_file_whose_data_size_is_zero(phost, path):
    data = build()
    image = bytearray(data.file_bytes())
    image[48:56] = bytes(8)
    path.write_bytes(image[:data_offset(image) + len(b"".join(data.records)) - 3])
    result = phost(*SCRIPT, "-i", path)
    assert essence(parse(result.stdout)) == EXPECTED[:-1]
    assert "didn't finish" in result.stderr


def test_a_finished_file_without_records_keeps_its_facts(phost, path):
    data = PerfData()
    data.event("its-own-name")
    result = phost("evlist", "-i", data.write(path))
    assert (result.stdout, result.stderr) == ("its-own-name\n", "")


def test_stock_perf_killed_while_it_records(phost, path, compile_program):
    split = compile_program(tools.native_arch(), "split.c")
    if reports.perf("record", "-e", "cpu-clock:u", "-o", path, "true", check=False).returncode:
        pytest.skip("perf may not record here")
    path.unlink()
    with subprocess.Popen(["perf", "record", "-e", "cpu-clock:u", "-m", "1", "-o", path, "sh", "-c",
                           f"while :; do {split}; done"], stdout=subprocess.DEVNULL,
                          start_new_session=True) as recorder:
        try:
            tools.wait_for(lambda: path.exists() and path.stat().st_size > 30000)
        finally:
            os.killpg(recorder.pid, 9)
    result = phost("report", "--stdio", "-i", path)
    assert "didn't finish" in result.stderr
    assert "leaf_sixty" in reports.shares(result.stdout)


def test_a_record_too_short_for_its_fields_is_counted(phost, path):
    data = build(perfdata.CALLCHAIN)
    data.records[5] = data.records[5][:48] + data.pack("Q", 2**61) + data.records[5][56:]
    assert len(samples(phost, data.write(path))) == 19
    assert "1 malformed record" in phost("report", "--stdio", "-i", path).stdout


def test_an_impossible_size_ends_the_records(phost, path):
    data = build()
    data.records.insert(7, bytes(8))
    result = phost(*SCRIPT, "-i", data.write(path))
    assert essence(parse(result.stdout)) == EXPECTED[:5]
    assert "impossible size at byte" in result.stderr


def test_an_unknown_id_is_counted(phost, path):
    data = build()
    data.sample(data.events[0], 7, 0x1000, id=999)
    assert len(samples(phost, data.write(path))) == 20
    assert "1 sample with an unknown id" in phost("report", "--stdio", "-i", path).stdout


@pytest.mark.parametrize("contents, complaint", [
    (b"", "it is empty"), (b"hello\n" * 100, "not a recording"),
    (b"PERFILE2", "no whole perf.data header"), (b"PERFILE2" + bytes(200), "header is incomplete")],
    ids=["empty", "text", "magic", "zeros"])
def test_what_is_no_recording_is_named(phost, path, contents, complaint):
    path.write_bytes(contents)
    result = phost("report", "--stdio", "-i", path, check=False)
    assert result.returncode == 1 and str(path) in result.stderr and complaint in result.stderr


def test_a_folder_is_refused(phost, tmp_path):
    result = phost("report", "--stdio", "-i", tmp_path, check=False)
    assert result.returncode == 1 and "is a folder" in result.stderr


def test_a_capture_left_behind_is_pointed_out(phost, path, tmp_path):
    part = tmp_path / "perf.data.part"
    part.touch()
    result = phost("report", "--stdio", cwd=tmp_path, check=False)
    assert result.returncode == 1 and "-i perf.data.part" in result.stderr
    build().write(path)
    os.utime(path, (1, 1))
    assert "-i perf.data.part" in phost("report", "--stdio", cwd=tmp_path).stderr
    os.utime(part, (0, 0))
    assert phost("report", "--stdio", cwd=tmp_path).stderr == ""


def capped(phost, *arguments, megabytes=200, **options):
    """Runs under a cap on CPU time, and one on the heap that ASan can't live with."""
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60) if sanitized else (5, 5))
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))

    sanitized = os.environ.get("SANITIZE")
    return phost(*arguments, check=False, preexec_fn=cap, **options)


def assert_refused(phost, path, complaint):
    result = capped(phost, "report", "--stdio", "-i", path)
    assert result.returncode == 1 and complaint in result.stderr, result.stderr


@pytest.mark.parametrize("pipe", [False, True])
def test_limit_on_events(phost, path, pipe):
    data = PerfData()
    for _ in range(4096):
        event = data.event("cpu-clock")
    data.sample(event, 7, 0x1000)
    data.features = dict
    assert capped(phost, "report", "--stdio", "-i", data.write(path, pipe)).returncode == 0
    data.event("cpu-clock")
    assert_refused(phost, data.write(path, pipe), "more than 4096 events")


def test_limit_on_attributes(phost, path):
    assert_refused(phost, build(attr_size=4104).write(path), "not 64 to 4096")


def patched_sparse_file(path, image, at, size):
    """Puts `size` at an offset, and makes the file long enough for it."""
    path.write_bytes(image[:at] + struct.pack("<Q", size) + image[at + 8:])
    os.truncate(path, 2 * size)
    return path


def test_limit_on_ids(phost, path):
    image = build().file_bytes()
    assert_refused(phost, patched_sparse_file(path, image, data_offset(image) - 8, 1 << 30),
                   "event ids, which is the limit")


def test_limit_on_sections(phost, path):
    data = build()
    image = data.file_bytes()
    table = data_offset(image) + len(b"".join(data.records))
    assert_refused(phost, patched_sparse_file(path, image, table + 8, 1 << 30), "limit is 256 MiB")


def test_limit_on_tracing_data(phost, path):
    data = build()
    data.record(66, data.pack("II", 2**32 - 8, 0))
    assert_refused(phost, data.write(path, pipe=True), "limit is 256 MiB")


def test_limit_on_decompression(phost, path):
    """Each block of 4 bytes stands for 128 KiB of the byte 8, which reads as records."""
    data = build()
    data.add_compressed(((128 << 10 << 3 | 2).to_bytes(3, "little") + b"\x08") * 400000)
    assert_refused(phost, data.write(path), "grows over 10000 times")


def test_limit_on_stack_depth(phost, path):
    data = PerfData()
    data.sample(data.event("cpu-clock", chains=True), 7, list(range(0x1000, 0x1000 + 8000)))
    text = capped(phost, "script", "-F", "ip", "-i", data.write(path)).stdout
    assert text.split()[:1024] == [f"{0x1000 + index:x}" for index in range(1024)]
    assert len(text.split()) < 1027


def test_memory_does_not_grow_with_a_stream_that_marks_no_rounds(phost):
    data = build()
    stream = data.pipe_bytes() + b"".join(data.records[2:]) * 150000
    result = capped(phost, "report", "--stdio", "-n", "--sort", "comm", megabytes=100, input=stream,
                    text=False)
    assert len(stream) > 130 << 20 and b" 3000020 " in result.stdout, result.stderr


def test_records_beyond_4_gigabytes(phost, path):
    """An AUXTRACE record's payload is stepped over, so the file can be mostly a hole."""
    data, hole = build(), 5 << 30
    data.records.insert(12, data.pack("IHHQ32x", 71, 0, 48, hole))
    image = bytearray(data.file_bytes())
    table = data_offset(image) + len(b"".join(data.records))
    for at in (48, *range(table, table + 16 * len(data.features()), 16)):
        struct.pack_into("<Q", image, at, struct.unpack_from("<Q", image, at)[0] + hole)
    split = image.index(data.records[13])
    with open(path, "wb") as file:
        file.write(image[:split])
        file.seek(hole, os.SEEK_CUR)
        file.write(image[split:])
    result = capped(phost, *SCRIPT, "-i", path)
    assert (essence(parse(result.stdout)), result.stderr) == (EXPECTED, "")

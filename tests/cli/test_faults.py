"""The Nth allocation or write fails, for every N. A run then either says so and fails, or does all
that it would have done; and nothing that was acknowledged is lost."""

import functools
import lzma
import os
import re
import select
import shutil
import subprocess

import pytest

from support import faults, kernels, naming, tools
from support.board import free_port
from support.packets import PACKET, KEY, acknowledged_in, sequence_of, type_of
from support.links import samples_in
from support.relay import closing
from support.statistics import steady_split

pytestmark = pytest.mark.skipif(bool(os.environ.get("SANITIZE")),
                                reason="ASan has its own allocator, and doesn't run under strace")
KINDS = pytest.mark.parametrize("kind, cause", [
    (faults.allocation_faults, "memory"), (faults.write_faults, "No space left|disk full")],
    ids=["allocation", "write"])


def assert_clear_error(fault, status, stderr, cause, program="phost"):
    assert fault.struck() and status == 1, f"{fault.name}: status {status}\n{stderr}"
    assert fault.struck_stderr() or re.search(rf"^{program}: .*({cause})", stderr, re.M), \
        f"{fault.name}: {stderr}"


@pytest.fixture(scope="module")
def split():
    return steady_split()


@pytest.fixture(scope="module")
def capture(ptarget, split, tmp_path_factory):
    path = tmp_path_factory.mktemp("capture") / "split.cap"
    ptarget("record", "-e", "cpu-clock:u", "-F", 4000, "-g", "-o", path, "--", split, 0.3)
    return path


def sweep_report(phost, tmp_path, kind, cause, *options):
    command = [phost, "report", "--stdio", *options]
    expected, failures = tools.run(*command).stdout, 0
    for fault in kind(tmp_path):
        result = tools.run(*fault.prefix, *command, check=False)
        if result.returncode == 0:
            assert result.stdout == expected, f"{fault.name}: {result.stderr}"
        else:
            assert_clear_error(fault, result.returncode, result.stderr, cause)
            failures += 1
    assert failures
    return expected


@KINDS
def test_report_of_a_capture_with_stacks(phost, capture, tmp_path, kind, cause):
    assert "middle_a" in sweep_report(phost, tmp_path, kind, cause, "-i", capture)


@KINDS
def test_report_with_every_source_of_names(phost, tmp_path, kind, cause):
    program, root = naming.build("inlined.cc"), tmp_path / "root"
    naming.install(program, root / "usr/bin/app", "--strip-all")
    naming.install(program, root / "usr/bin/.debug/app", "--only-keep-debug",
                   "--compress-debug-sections=zlib")
    naming.install(kernels.module(), root / "lib/modules/6.1.0-board/snd-pcm.ko.xz").write_bytes(
        lzma.compress(kernels.module().read_bytes()))
    (root / "kallsyms").write_text(f"{kernels.TEXT:x} T start_kernel\n")
    (root / f"perf-{naming.PID}.map").write_text("1000 10 jitted\n")
    recording = kernels.module_recording("[snd_pcm]").hit(kernels.TEXT)
    recording.mmap(naming.PID, 0x1000, 0x1000, "//anon")
    recording.hit(0x1000, recording.load(program) + naming.symbols(program)["hot_spot"].address)
    recording.compress()

    # The plain copy of compressed DWARF is written to a file in memory.
    report = sweep_report(phost, tmp_path, kind, f"{cause}|memory", "-i",
                          recording.write(tmp_path / "data"),
                          "--symfs", root, "--kallsyms", root / "kallsyms", "--inline")
    assert all(name in report for name in ("shapes::middle", "cold_function", "start_kernel",
                                           "jitted"))


def play_agent(desk, packets):
    """Sends the packets in four parts, each once the last is acknowledged. Returns how many."""
    answers, step = b"", -(-len(packets) // 4)
    for start in range(0, len(packets), step):
        part = packets[start:start + step]
        try:
            desk.stdin.write(b"".join(part))
        except BrokenPipeError:
            break
        wanted = max((sequence_of(packet) + 1 for packet in part if type_of(packet) <= KEY),
                     default=0)
        # An acknowledgement that fails to be written is no reason to stop.
        while acknowledged_in(answers) < wanted and select.select([desk.stdout], [], [], 1)[0]:
            answers += (more := desk.stdout.read(4096))
            if not more:
                break
    return answers


@KINDS
def test_receive(phost, capture, tmp_path, kind, cause):
    packets, folder = PACKET.findall(capture.read_bytes()), tmp_path / "desk"
    total, partly_acknowledged = samples_in(phost, capture), 0

    @functools.cache
    def samples_of(count):
        (tmp_path / "start.cap").write_bytes(b"".join(
            packet for packet in packets if type_of(packet) <= KEY and sequence_of(packet) < count))
        return samples_in(phost, tmp_path / "start.cap")

    for fault in kind(tmp_path):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        with subprocess.Popen([*fault.prefix, phost, "receive", "stdio:"], cwd=folder, bufsize=0,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE) as desk:
            answers = play_agent(desk, packets)
            rest, stderr = desk.communicate(timeout=120)
        acknowledged = acknowledged_in(answers + rest)
        if desk.returncode == 0:
            assert samples_in(phost, folder / "perf.data") == total, fault.name
            continue
        assert_clear_error(fault, desk.returncode, stderr.decode(), cause)
        if acknowledged:
            kept = folder / ("perf.data" if (folder / "perf.data").exists() else "perf.data.part")
            assert samples_in(phost, kept) >= samples_of(acknowledged), fault.name
            partly_acknowledged += samples_of(acknowledged) < total
    assert total > 0 and partly_acknowledged


def agent_faults(folder):
    """The agent is static, so its allocations are failed where they reach the kernel."""
    yield from faults.call_faults(folder, ["mmap", "brk"], "ENOMEM")
    yield from faults.write_faults(folder)


AGENT_CAUSES = "No space left|memory"


def record(fault, ptarget, split, link):
    return tools.run(*fault.prefix, ptarget, "record", "-e", "cpu-clock:u", "-g", "--link-timeout",
                     20, "-o", link, "--", split, 0.05, check=False)


def test_record_to_a_file(phost, ptarget, split, tmp_path):
    path, failures = tmp_path / "ptarget.cap", 0
    for fault in agent_faults(tmp_path):
        path.unlink(missing_ok=True)
        result = record(fault, ptarget, split, path)
        if result.returncode != 0:
            assert_clear_error(fault, result.returncode, result.stderr, AGENT_CAUSES, "ptarget")
            opened = phost("report", "--stats", "-i", path, check=False)
            assert opened.returncode == 0 or opened.stderr.startswith("phost: "), fault.name
            failures += 1
        elif not fault.struck_stderr():
            assert samples_in(phost, path) == closing(result.stderr).samples, fault.name
    assert failures


def test_record_over_tcp(phost, ptarget, split, ends):
    for fault in agent_faults(ends.folder):
        port = free_port()
        desk = ends.desk(f"listen:{port}")
        result = record(fault, ptarget, split, f"tcp:127.0.0.1:{port}")
        if result.returncode != 0:
            assert_clear_error(fault, result.returncode, result.stderr, AGENT_CAUSES, "ptarget")
            desk.kill()
            desk.communicate()
            continue
        desk.communicate(timeout=120)
        assert desk.returncode == 0, f"{fault.name}: {desk.said()}"
        assert samples_in(phost, ends.data) == closing(desk.said()).samples
        assert fault.struck_stderr() or closing(desk.said()) == closing(result.stderr), fault.name

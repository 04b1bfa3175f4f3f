"""--switch-output: every sample is in one file, and each file stands alone."""

import json
import random
import re
import resource
import shutil
import signal
import time
from collections import Counter

import pytest

from support import jit, packets, reports, tools
from support.board import free_port
from support.links import finish, samples_in
from support.relay import closing
from support.samples import samples
from support.statistics import steady_split

# Threads, forks without exec, short programs and the kernel, all of which have to be carried over.
BUSY = "{0} 0.4 2 & for i in $(seq 30); do ls -R /usr/include/linux >/dev/null; done; wait"


def rotated(folder):
    return sorted(folder.glob("perf.data.[0-9]*"))


def printed(phost, files, *options):
    """Each sample with its whole stack. Two of one time may come in either order."""
    return Counter(sample for file in files for sample in
                   phost("script", "--ns", "-i", file, *options).stdout.split("\n\n") if sample)


@pytest.fixture(scope="module")
def capture(ptarget, tmp_path_factory):
    path = tmp_path_factory.mktemp("rotation") / "run.cap"
    taken = ptarget("record", "-e", "cpu-clock", "-g", "-m", "32M", "-o", path, "--", "sh", "-c",
                    BUSY.format(steady_split()))
    return path, closing(taken.stderr)


@pytest.mark.parametrize("threshold", ["200ms", "40K"])
def test_the_files_together_are_the_recording(phost, capture, tmp_path, threshold):
    path, taken = capture
    said = phost("receive", path, "--switch-output", threshold, cwd=tmp_path).stderr
    files = rotated(tmp_path)

    assert len(files) >= 3 and sorted(tmp_path.iterdir()) == files
    assert closing(said) == taken and f"wrote {len(files)} files" in said
    assert [name for name in re.findall(r"wrote (\S+) \(", said)] == [file.name for file in files]
    assert printed(phost, files) == printed(phost, [path])
    assert sum(samples_in(reports.perf, file) for file in files) == taken.samples
    assert "is cut" not in "".join(phost("report", "-i", file).stdout for file in files)
    times = [[sample.time for sample in samples(phost, file)] for file in files]
    assert all(earlier[-1] <= later[0] for earlier, later in zip(times, times[1:]))
    if threshold == "200ms":
        assert max(each[-1] - each[0] for each in times) < 200_000_000
    else:
        assert all(20 << 10 < file.stat().st_size < 120 << 10 for file in files[:-1])


def test_stock_perf_has_names_and_callers_in_each_file(phost, capture, tmp_path):
    phost("receive", capture[0], "--switch-output", "150K", cwd=tmp_path)
    assert len(rotated(tmp_path)) > 1
    for file in rotated(tmp_path):
        ours, theirs = (Counter(re.findall(r"\b(?:split|middle_a|leaf_\w+)\b", program(
            "script", "-i", file, "-F", "comm,ip,sym", "--no-inline").stdout))
            for program in (phost, reports.perf))
        assert ours == theirs


def test_the_files_merge_in_pprof_under_their_labels(phost, capture, tmp_path):
    phost("receive", capture[0], "--switch-output", "150K", cwd=tmp_path)
    for file in rotated(tmp_path):
        ended = time.strftime("%Y%m%d%H%M%S", time.gmtime(file.stat().st_mtime))
        assert file.suffix[1:-2] == ended
        phost("export", "-i", file, "-o", tmp_path / f"{file.suffix[1:]}.pb.gz",
              "--label", "fw=new")
    merged = tools.run("go", "tool", "pprof", "-top", "-sample_index=0", "-tagfocus", "fw=new",
                       *tmp_path.glob("*.pb.gz"), timeout=600).stdout
    assert f"of {capture[1].samples} total" in merged and "leaf_sixty" in merged


def test_only_the_newest_files_are_kept(phost, capture, tmp_path):
    older = tmp_path / "perf.data.2020010100000000"
    older.write_text("of another run")
    said = phost("receive", capture[0], "--switch-output", "100ms", "--switch-max-files", 2,
                 cwd=tmp_path).stderr
    written = re.findall(r"wrote (\S+) \(", said)
    assert [file.name for file in sorted(tmp_path.iterdir())] == [older.name, *written[-2:]]
    assert f"removed the oldest {len(written) - 2}" in said


def test_a_live_run_keeps_little_on_the_disk(phost, ends):
    port = free_port()
    desk = ends.desk(f"listen:{port}", "--switch-output", "200ms")
    agent = ends.agent(f"tcp:localhost:{port}", "-e", "page-faults:u", "-g", "--", steady_split(),
                       1000)
    tools.wait_for(lambda: len(rotated(ends.folder)) >= 3, "files while the recording goes on")
    assert not any(ends.folder.glob(f"perf.data.part{rotated(ends.folder)[0].suffix}"))
    desk.send_signal(signal.SIGINT)
    taken = finish(desk)
    agent.wait(timeout=100)

    files = rotated(ends.folder)
    assert taken == closing(agent.said())
    assert sum(samples_in(phost, file) for file in files) == taken.samples
    assert sorted(ends.folder.glob("perf.data*")) == files
    assert all("Unresolved" not in phost("report", "-i", file).stdout for file in files[1:-1])


def test_an_idle_board_still_gets_its_file(phost, ends):
    port = free_port()
    desk = ends.desk(f"listen:{port}", "--switch-output", "1s")
    ends.agent(f"tcp:localhost:{port}", "-e", "cpu-clock:u", "--", "sh", "-c",
               f"{steady_split()} 0.1; exec sleep 1000")
    file = tools.wait_for(lambda: rotated(ends.folder), "a file")[0]
    assert desk.poll() is None and samples_in(phost, file) > 0


def test_no_file_waits_for_the_identity_of_anonymous_code(phost, ends):
    """Its stamp is a checksum. A file that waited for more would come after 90 s."""
    port = free_port()
    program = tools.compile_program("x86_64", "code/moves_text.c", "-O1", libc="glibc")
    ends.desk(f"listen:{port}", "--switch-output", "1s")
    ends.agent(f"tcp:localhost:{port}", "-e", "cpu-clock:u", "-r", 1, "--", "sh", "-c",
               f"{program} copy; exec sleep 1000")
    tools.wait_for(lambda: rotated(ends.folder), "a file", timeout=80)


def test_each_loss_is_counted_in_one_file(phost, ends):
    taken = finish(ends.agent("run.cap", "-F", 10000, "-m", "8M", "--", steady_split(), 1.5))
    packets.damage_middle_packet(ends.folder / "run.cap")
    arrived = finish(ends.desk("run.cap", "--switch-output", "100K"))
    files = rotated(ends.folder)
    lost = [int(count) for file in files for count in re.findall(
        r"Lost on the link: (?:at least )?(\d+)", phost("report", "-i", file).stdout)]
    assert sum(samples_in(phost, file) for file in files) == arrived.samples
    assert len(files) > 3 and lost == [taken.samples - arrived.samples]


def test_what_a_killed_desk_had_is_there_and_the_next_run_converts_it(phost, ends, capture):
    port = free_port()
    desk = ends.desk(f"listen:{port}", "--switch-output", "300ms")
    ends.agent(f"tcp:localhost:{port}", "-e", "cpu-clock:u", "--", steady_split(), 1000)
    tools.wait_for(lambda: len(list(ends.folder.glob("perf.data.part.*"))) >= 2, "closed files")
    desk.kill()
    desk.wait()
    left = [*ends.folder.glob("perf.data.part.*"), *rotated(ends.folder)]
    assert "leaf_sixty" in phost("report", "-i", left[-1]).stdout
    left += [ends.part] * (ends.part.exists() and ends.part.stat().st_size > 100)
    had = {sample for file in left for sample in samples(phost, file)}

    said = phost("receive", capture[0], "--switch-output", "1h", cwd=ends.folder).stderr
    assert "left by an earlier run" in said
    assert not list(ends.folder.glob("perf.data.part.[0-9]*"))[1:]
    recovered = [sample for file in rotated(ends.folder)[:-1] for sample in samples(phost, file)]
    assert sorted(recovered) == sorted(had)


def test_a_takeover_counts_none_of_the_earlier_runs_samples_as_lost(phost, ends):
    port = free_port()
    desk = ends.desk(f"listen:{port}", "--switch-output", "200ms")
    agent = ends.agent(f"tcp:127.0.0.1:{port}", "--", steady_split(), 1000, event="cpu-clock:u")
    tools.wait_for(lambda: len(list(ends.folder.glob("perf.data.*[0-9]"))) >= 3, "closed files")
    desk.kill()
    desk.wait()
    desk = ends.desk(f"listen:{port}", "--switch-output", "200ms")
    tools.wait_for(lambda: re.search(r"wrote \S+ \(\d+ samples\)", desk.said()), "a new file")
    agent.send_signal(signal.SIGINT)
    finish(desk)
    first, *later = [
        json.loads(phost("report", "--json", "-i", name, cwd=ends.folder).stdout)["trust"]
        for name in re.findall(r"wrote (\S+) \(\d+ samples\)", desk.said())[:2]]
    assert first["lost"]["link"] == 0 and first["lost"]["at_least"] and "took over" in str(first)
    assert "took over" not in str(later)


def test_a_damaged_journal_gives_what_came_before_or_an_error(phost, ends):
    port = free_port()
    desk = ends.desk(f"listen:{port}", "--switch-output", "1h")
    ends.agent(f"tcp:localhost:{port}", "-g", "--", steady_split(), 1000)
    ends.wait_for_data(12000)
    desk.kill()
    desk.wait()
    journal, chance = ends.part.read_bytes(), random.Random(1)
    entries = tools.run("zstd", "-dc", input=journal[8:], text=False, check=False).stdout
    assert len(entries) > len(journal)
    assert "leaf_sixty" in phost("report", input=journal, text=False).stdout.decode()
    for _ in range(60):
        damaged = bytearray(entries)
        for _ in range(chance.choice([1, 20])):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        ends.part.write_bytes(
            journal[:8] + tools.run("zstd", "-c", input=bytes(damaged), text=False).stdout)
        assert phost("report", "-i", ends.part, check=False).returncode in (0, 1)


def test_a_wait_that_spans_files_keeps_its_stack_and_its_length(phost, ptarget, tmp_path):
    sleeper = tools.compile_program(tools.native_arch(), "sleeper.c")
    taken = ptarget("record", "-e", "cpu-clock", "--off-cpu", "-g", "-m", "32M", "-o", "run.cap",
                    "--", "sh", "-c", f"{sleeper} 1 & {steady_split()} 1; wait", cwd=tmp_path)
    phost("receive", "run.cap", "--switch-output", "100ms", cwd=tmp_path)

    def blocked(*files):
        found = Counter()
        for file in files:
            for stack, length in re.findall(r"^([^#].*) (\d+)$", phost(
                    "export", "-f", "folded", "--event", "blocked", "-i", file).stdout, re.M):
                found[stack] += int(length)
        return found

    whole = blocked(tmp_path / "run.cap")
    assert max(whole.values()) > 500_000_000
    assert blocked(*rotated(tmp_path)) == whole
    assert sum(samples_in(phost, file) for file in rotated(tmp_path)) == \
        closing(taken.stderr).samples


@pytest.mark.parametrize("scene, format, name", [
    ("stubs", "map", "py::inner"), ("reuse", "map", "second"), ("move", "jitdump", "moved"),
    ("child", "map", "inherited")])
def test_each_file_has_its_jit_functions(phost, ptarget, tmp_path, scene, format, name):
    (tmp_path / "tmp").mkdir()
    shutil.copy(jit.build("x86_64"), tmp_path)
    ptarget("record", "-e", "cpu-clock:u", "-m", "32M", "-g", "-r", 1, "-o", "run.cap", "--",
            "chroot", tmp_path, "/compiler", scene, format, cwd=tmp_path)
    for told in [*tmp_path.glob("tmp/*"), *tmp_path.glob("jit-*.dump")]:
        told.unlink()
    phost("receive", "run.cap", "--switch-output", "8K", cwd=tmp_path)
    whole = printed(phost, [tmp_path / "run.cap"], "--symfs", tmp_path)
    assert len(rotated(tmp_path)) > 2 and any(name in sample for sample in whole)
    assert printed(phost, rotated(tmp_path), "--symfs", tmp_path) == whole


def test_a_groups_counters_count_from_each_files_start(phost, ptarget, tmp_path):
    ptarget("record", "-e", "{cpu-clock,task-clock}:S", "-o", "run.cap", "--", steady_split(), 0.4,
            cwd=tmp_path)
    phost("receive", "run.cap", "--switch-output", "100ms", cwd=tmp_path)
    assert len(rotated(tmp_path)) >= 3
    assert [sample for file in rotated(tmp_path) for sample in samples(phost, file)] == \
        samples(phost, tmp_path / "run.cap")


def test_a_full_disk_ends_it_and_keeps_what_arrived(phost, capture, tmp_path):
    result = phost("receive", capture[0], "--switch-output", "1h", cwd=tmp_path, check=False,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2))
    assert result.returncode == 1 and "File too large" in result.stderr
    assert samples_in(phost, next(tmp_path.glob("perf.data.part*"))) > 0


@pytest.mark.parametrize("options, cause", [
    ("--switch-output 10", "neither a time"), ("--switch-output 0s", "neither a time"),
    ("--switch-output signal", "SIGUSR2"), ("--switch-output 99999999999d", "too large"),
    ("--switch-max-files 3", "needs --switch-output"),
    ("--switch-output 1s --switch-max-files 0", "above 0"),
    ("--switch-output 1s --fetch", "short recording first"),
    ("--switch-output 1s -o /dev/null", "needs a file")])
def test_usage_errors(phost, tmp_path, options, cause):
    result = phost("receive", "-", *options.split(), cwd=tmp_path, check=False)
    assert result.returncode == 2 and cause in result.stderr

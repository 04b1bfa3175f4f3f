"""What users stored with a release opens with the samples, names and stacks that it gave."""

import lzma

import pytest

from support import reports, tools

RELEASED = tools.ROOT / "tests/released/0.1.0"
FIELDS = "comm,tid,time,period,event,ip,sym,dso"
KINDS = ["flat", "lean", "offcpu", "thinned", "cut"]
THINNED = {"armv7": (352, 186), "mips": (517, 473)}


def unpack(arch, name, folder):
    (folder / name).write_bytes(lzma.decompress((RELEASED / arch / f"{name}.xz").read_bytes()))
    return folder / name


def words(text):
    return [line.split() for line in text.splitlines() if line.strip()]


@pytest.mark.parametrize("arch", ["armv7", "mips"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_released_recording_opens_whole(phost, tmp_path, arch, kind):
    expected = words(unpack(arch, f"{kind}.txt", tmp_path).read_text())
    assert sum("scramble" in line for line in expected) > 10
    capture = unpack(arch, f"{kind}.cap", tmp_path)
    phost("receive", capture, "-o", tmp_path / "again.data")
    for file in capture, unpack(arch, f"{kind}.data", tmp_path), tmp_path / "again.data":
        printed = phost("script", "--ns", "-F", FIELDS, "-i", file, "--symfs", RELEASED / arch)
        assert words(printed.stdout) == expected, file


@pytest.mark.parametrize("arch", ["armv7", "mips"])
@pytest.mark.parametrize("ending", ["cap", "data"])
def test_a_released_recording_keeps_its_account_of_losses(phost, tmp_path, arch, ending):
    def report(kind, *options):
        return phost("report", "--stdio", "-i", unpack(arch, f"{kind}.{ending}", tmp_path),
                     "--symfs", RELEASED / arch, *options).stdout

    kept, thinned = THINNED[arch]
    assert f"Thinned in the agent: {thinned} samples" in report("thinned")
    assert reports.record_counts(report("thinned", "--stats"))["SAMPLE"] == kept
    assert "stopped before its end" in report("cut")
    assert "Unchecked" not in report("lean")


def test_a_released_agent_on_a_live_link_is_refused_with_the_way_out(phost, tmp_path):
    with open(unpack("armv7", "flat.cap", tmp_path)) as stream:
        result = phost("receive", "stdio:", "-o", tmp_path / "perf.data", stdin=stream, check=False)
    assert result.returncode == 1
    assert "release 0.1.0" in result.stderr and "put this release's ptarget" in result.stderr

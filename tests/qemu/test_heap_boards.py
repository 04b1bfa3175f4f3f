"""`phost record --heap` over a console, on a stripped program without tables."""

import pytest

from support import busybox, dynamic_libc, heap, naming, tools
from support.board import Board
from support.builds import root_with, symfs

REQUESTS, UNIT = 10000, 64 << 10
FLAGS = f"-O2 -pthread -fno-builtin {heap.NO_TABLES}"


def programs_and_roots(arch, root):
    """On ARM they use Debian's glibc, and on MIPS musl."""
    sources = ["heap/service.c", "heap/cases.c"]
    if arch == "mips":
        libc = dynamic_libc.mips_musl()
        return ([dynamic_libc.compile_program(libc, each, FLAGS) for each in sources],
                [busybox.root(arch), libc.root, root])
    for name in "ld-linux-armhf.so.3", "libc.so.6":
        found = tools.run(tools.describe(arch, "CROSS") + "gcc", f"-print-file-name={name}").stdout
        naming.install(found.strip(), root / "lib" / name)
    return [tools.compile_program(arch, each, FLAGS, libc="glibc") for each in sources], [root]


@pytest.mark.parametrize("arch", ["armv7", "mips"])
def test_the_leak_is_the_first_suspect(phost, tmp_path, arch):
    root, data = tmp_path / "root", tmp_path / "perf.data"
    programs, roots = programs_and_roots(arch, root)
    for each in programs:
        naming.install(each, root / "job" / each.name, "--strip-all", arch=arch)
        root_with(tmp_path / "names", f"job/{each.name}", each)
    files = symfs(tmp_path / "names", *roots[-2:])
    naming.install(tools.agent(arch), root / "bin/ptarget")
    naming.install(tools.agent(arch).with_name(heap.LIBRARY), root / "lib/ptarget" / heap.LIBRARY)
    with Board(arch, roots=roots, console=True, icount=2) as board:
        def record(*command):
            return phost("record", "--console", f"{board.console},115200", "--heap", *command,
                         cwd=tmp_path, timeout=600).stderr

        said = record("/job/service", REQUESTS, 2048, 1000)
        assert "sending" not in said and "dropped" not in said
        found = heap.summary(phost, data, *files)
        [suspect] = found["suspects"]
        assert heap.names(suspect)[:4] == heap.SERVICE_STACK and not suspect["incomplete"]
        assert suspect["live"] == pytest.approx(REQUESTS * 2048, rel=0.15)
        hours = (found["end_ns"] - found["start_ns"]) / 3600e9
        assert suspect["bytes_an_hour"] == pytest.approx(REQUESTS * 2048 / hours, rel=0.25)
        assert [heap.names(each)[0] for each in found["levelled"]] == ["fill_cache"]
        assert found["trust"]["stacks"]["whole"] == found["trust"]["stacks"]["unwound"]

        # The stripped files give the same frames, by address.
        [bare] = heap.summary(phost, data, *symfs(*roots[-2:]))["suspects"]
        assert [frame["address"] for frame in bare["stack"]] == \
            [frame["address"] for frame in suspect["stack"]]

        record("/job/cases", "forms")
        live = heap.sizes(phost, data, "heap-live", *files)
        assert (live["by_mremap"], live["cut_a_mapping"]) == (9 * UNIT, 5 * UNIT)
        assert live["by_memalign"] == 4 * UNIT
        record("/job/cases", "aligned")
        assert heap.sizes(phost, data, "heap-peak", *files)["aligned"] >= 4 * UNIT
        record("/job/cases", "forks")
        assert heap.sizes(phost, data, "heap-live", *files)["before_fork"] == 32 * UNIT
        assert "hand_over" not in heap.sizes(phost, data, "heap-live", *files)

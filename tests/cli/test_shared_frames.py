"""To be fast, the pipeline gives a function's addresses one frame. That must change no result."""

import random
from collections import Counter

import pytest

from support import reports, tools
from support.named import PID, Named
from support.perfdata import PerfData

OWNERS = [("before", 0), ("outer", 16), ("inner", 32), ("outer", 16), ("after", 64)]


@pytest.mark.parametrize("seed", range(4))
def test_nested_functions_keep_their_own_addresses(phost, compile_program, tmp_path, seed):
    program = compile_program(tools.native_arch(), "nested_symbols.c")
    start, = (int(line.split()[0], 16) for line in tools.run("nm", program).stdout.splitlines()
              if line.endswith(" before"))
    load = next(line.split() for line in tools.run("readelf", "-lW", program).stdout.splitlines()
                if "LOAD" in line and "R E" in line)
    data = PerfData(arch=tools.native_arch())
    event = data.event("cpu-clock", chains=True)
    data.mmap(7, int(load[2], 16), int(load[4], 16), str(program), int(load[1], 16))
    offsets = random.Random(seed).sample(range(80), 80)
    for offset in offsets:
        data.sample(event, 7, [start + offset, start + offset + 1])
    path = data.write(tmp_path / "perf.data")
    expected = [f"{OWNERS[offset // 16][0]}+{offset + is_return - OWNERS[offset // 16][1]:#x}"
                for offset in offsets for is_return in (0, 1)]
    assert phost("script", "-F", "ip,sym,symoff", "-i", path).stdout.split()[1::2] == expected
    (_, rows), = reports.weights(phost, "-i", path, sort="sym")
    assert {name: count for (name,), (count, _) in rows.items()} == {
        "[.] before": 16, "[.] outer": 32, "[.] inner": 16, "[.] after": 16}


@pytest.mark.parametrize("name", ["armv7/sqlite-flat", "armv7/switches", "mips/flat"])
def test_a_coarse_report_is_the_sum_of_a_fine_one(phost, testdata, rootfs, name):
    root = rootfs(name.split("/")[0])
    options = ("-i", testdata / f"recordings/{name}.data", "--symfs", root, "--kallsyms",
               root.kallsyms)
    (_, coarse), = reports.weights(phost, *options, sort="comm,sym")
    (_, fine), = reports.weights(phost, *options, "-g", "none,0,caller,address",
                                 sort="comm,sym,tid")
    summed = Counter()
    for key, (samples, _) in fine.items():
        summed[key[:2]] += samples
    assert summed == {key: samples for key, (samples, _) in coarse.items()}


def test_callers_outside_any_mapping_share_a_row(phost, tmp_path):
    app = Named(tmp_path, ["work"])
    for stray in 0x1234, 0x5678:
        app.data.sample(app.event, PID, [app.addresses["work"], stray])

    def shares(*options):
        return reports.shares(phost("report", "--stdio", *options, *app.arguments()).stdout)

    assert list(shares().values()) == [100, 100]
    assert sorted(shares("-g", "address").values()) == [50, 50, 100]

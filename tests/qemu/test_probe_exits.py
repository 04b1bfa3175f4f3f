"""--probe leaves a program as it is however its functions end, and accounts for every call."""

import re

import pytest

from support import tools


def record(phost, board, tmp_path, program, functions):
    """Returns the program's output, each function's calls and the report."""
    path = board.put(program)
    probes = ["--probe=" + phost("probe", "--symfs", board.root, f"{path}:{name}").stdout.strip()
              for name in functions]
    output = board.run("ptarget", "record", "-m", 64, *probes, "--", path).stdout
    capture = board.get("ptarget.cap", tmp_path / "ptarget.cap")
    calls = {name: [] for name in functions}
    text = phost("script", "-i", capture, "--event", "calls").stdout
    for period, name, depth, tail in re.findall(r" (\d+) +calls:(\w+).*depth=(\d+) tail_call=(\d)",
                                                text):
        calls[name].append((int(period), int(depth), int(tail)))
    return output, calls, phost("report", "-i", capture, "--symfs", board.root).stdout


def left_out(report):
    text = " ".join(report.replace("#", " ").split())
    return sorted(re.findall(r"Left out of calls:(\w+): (\d+) calls? (\w+ \w+ \w+)", text))


@pytest.mark.parametrize("arch", ["armv7", "aarch64", "riscv64"])
def test_every_way_out_of_a_function(phost, board, tmp_path, arch):
    program = tools.compile_program(arch, "exits.c", "-O2 -fno-shrink-wrap" +
                                    " -marm" * (arch == "armv7"))
    output, calls, report = record(phost, board(arch, icount=3), tmp_path, program,
                                   ["jumps", "chooses", "hands_over", "recurses", "hangs"])
    for name, count in ("jumps", 2), ("chooses", 7), ("hands_over", 2):
        bounds = re.findall(rf"^{name} (\d+) (\d+)$", output, re.M)
        assert len(calls[name]) == len(bounds) == count
        assert all(int(least) < period < int(most) and depth == 0
                   for (period, depth, _), (least, most) in zip(calls[name], bounds))
    assert [tail for *_, tail in calls["hands_over"]] == [0, 1]
    assert "1 call ended in a tail call" in report
    assert [depth for _, depth, _ in calls["recurses"]] == list(range(99, -1, -1))
    assert left_out(report) == [("hangs", "1", "that had not"), ("jumps", "6", "with no return")]
    assert float(re.search(r"began[\s#]+([\d.]+)", report)[1]) >= 0.05


def test_exceptions_pass_through_probed_functions(phost, board, tmp_path):
    """The ARM board has glibc. Of the packages that the tests fetch, perf brings libstdc++."""
    arm, program = board("armv7", icount=3), tmp_path / "throws"
    libraries = tools.debian_binary("linux-perf", "armv7") / "usr/lib/arm-linux-gnueabihf"
    arm.put(libraries / "libstdc++.so.6")
    tools.run("clang++", "--target=arm-linux-gnueabihf", "-O2", "-marm", "-fPIE", "-c",
              tools.PROGRAMS / "throws.cc", "-o", tmp_path / "throws.o")
    tools.run("arm-linux-gnueabihf-gcc", tmp_path / "throws.o", libraries / "libstdc++.so.6",
              "-shared-libgcc", "-Wl,-rpath,/job", "-o", program)

    output, calls, report = record(phost, arm, tmp_path, program, ["throws", "passes", "catches"])
    assert output == "caught 4\n"
    assert {name: len(each) for name, each in calls.items()} == {
        "throws": 3, "passes": 3, "catches": 5}
    assert left_out(report) == [(name, "2", "with no return") for name in ("passes", "throws")]

"""The agent of MINIMAL=1."""

import pytest

from support import tools, unwinding
from support.board import free_port
from support.links import Ends, finish


@pytest.fixture(scope="module")
def minimal():
    arch, folder = tools.native_arch(), tools.BUILD / "minimal"
    with tools.locked(tools.BUILD / "minimal.lock"):
        tools.make("ptarget", f"ARCH={arch}", "MINIMAL=1", f"BUILD={folder}")
    return tools.Program(folder / arch / "ptarget")


def test_it_is_smaller_and_records_call_stacks_over_a_link(phost, ptarget, minimal, tmp_path):
    assert minimal.path.stat().st_size < 0.75 * ptarget.path.stat().st_size
    ends, port = Ends(phost, minimal, tmp_path), free_port()
    desk = ends.desk(f"listen:{port}")
    agent = ends.agent(f"tcp:127.0.0.1:{port}", "-F", 1000, "-m", "32M", "-g", "--",
                       unwinding.build_paths("x86_64"), *unwinding.SCENES)
    assert finish(agent) == finish(desk)
    unwinding.assert_known_paths(unwinding.folded(phost, ends.data))


@pytest.mark.parametrize("words", [
    "stat", "list", "doctor", "record --heap", "record --off-cpu", "record --sched",
    "record --kmem", "record --sampler ptrace", "record --probe /bin/true:main",
    "record --intr-regs"])
def test_what_it_lacks_is_refused_by_name(minimal, tmp_path, words):
    ran = minimal(*words.split(), "--", "touch", "ran", cwd=tmp_path, check=False)
    assert ran.returncode and "MINIMAL=1" in ran.stderr and words.split()[:2][-1] in ran.stderr
    assert not list(tmp_path.iterdir())

"""Fixtures for all tests. Most hand out a helper of support/, where it is described."""

import lzma
import os
from collections import namedtuple

import pytest

from support import naming, processes, tools
from support.board import profiling_board
from support.links import Ends


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keeps the user's caches and settings, perf's and phost's, out of the tests."""
    os.environ["PTARGET_CACHE"] = str(tools.CACHE)
    os.environ.setdefault("CCACHE_DIR", os.path.expanduser("~/.cache/ccache"))
    os.environ["HOME"] = str(tmp_path_factory.mktemp("home"))
    for name in ("XDG_CACHE_HOME", "PTARGET_TOKEN", "DEBUGINFOD_URLS", "SSH_CONNECTION"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def phost():
    """phost(*arguments, check=True, timeout=120, **subprocess_options), .start() and .path"""
    return tools.host_program()


@pytest.fixture(scope="session")
def ptarget():
    """This machine's agent, called like phost. tools.agent(arch) gives another CPU's."""
    return tools.Program(tools.agent(tools.native_arch()))


@pytest.fixture(scope="session")
def testdata():
    """The folder with recordings/ and corpus/."""
    if not os.environ.get("TESTDATA"):
        pytest.skip("needs TESTDATA")
    folder = (tools.ROOT / os.environ["TESTDATA"]).resolve()
    if not (folder / "recordings").is_dir():
        pytest.skip(f"TESTDATA: {folder} has no recordings/")
    return folder


class Rootfs(namedtuple("Rootfs", "path kallsyms")):
    """Stands for its path in a command line and before a `/`."""

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def __truediv__(self, name):
        return self.path / name


@pytest.fixture(scope="session")
def rootfs(testdata):
    """rootfs(arch): the root of that CPU's recordings, with .kallsyms. Don't write there."""
    def unpack(arch):
        folder = testdata / "recordings" / arch
        archive, symbols = folder / "rootfs.tar.xz", folder / "kallsyms.xz"

        def fill(entry):
            (entry / "root").mkdir()
            tools.run("tar", "-xf", archive, "-C", entry / "root")
            if symbols.exists():
                (entry / "kallsyms").write_bytes(lzma.decompress(symbols.read_bytes()))

        entry = tools.cached(f"rootfs-{arch}", archive.read_bytes(), fill)
        return Rootfs(entry / "root", entry / "kallsyms" if symbols.exists() else None)

    return unpack


@pytest.fixture(scope="session")
def compile_program():
    return tools.compile_program


@pytest.fixture
def names(phost, tmp_path):
    """names(recording, *options): each sample's name. Also .report(), .run() and .stderr"""
    return naming.Asker(phost, tmp_path)


@pytest.fixture(scope="session")
def debian_source():
    return tools.debian_source


@pytest.fixture(scope="session")
def debian_binary():
    return tools.debian_binary


@pytest.fixture(scope="session")
def shared_boards():
    boards = {}
    yield boards
    for each in boards.values():
        each.close()


@pytest.fixture
def board(shared_boards):
    """board(arch): a booted Board with ptarget and split, which later tests use too.

    With icount=SHIFT it has one core, whose clock counts instructions and ignores the desk's load.

    A test that changes the system, or resets it, gets one of its own by passing fresh=True or any
    of Board's options: roots=[folder], console=True, options=[the runner's].
    """
    own, borrowed = [], set()

    def boot(arch, fresh=False, icount=None, **options):
        if fresh or options:
            own.append(profiling_board(arch, icount=icount, **options))
            return own[-1]
        kind = arch, icount
        if kind not in shared_boards or shared_boards[kind].runner.poll() is not None:
            shared_boards[kind] = profiling_board(arch, icount=icount)
        borrowed.add(kind)
        return shared_boards[kind]

    yield boot
    for each in own:
        each.close()
    for kind in borrowed:
        shared_boards[kind].tidy()


@pytest.fixture
def ends(phost, ptarget, tmp_path):
    """ends.agent(link, ...) and ends.desk(link, ...) start the two ends of a recording."""
    started = Ends(phost, ptarget, tmp_path)
    yield started
    started.close()
    processes.end_those_in(tmp_path)

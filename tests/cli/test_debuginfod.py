"""Files from a real debuginfod server, on loopback."""

import os
import shutil
import socket
import subprocess
import urllib.request
from types import SimpleNamespace

import pytest

from support import tools
from support.board import free_port
from support.naming import build, build_id, install, recording_of

BOTH = ["exported", "hidden"]
SOURCE_LINE = "sink = sink * 33 + i;"


def serves(url):
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60).close()
        return True
    except OSError:
        return False


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It has a program, stripped, and its debug file, whose DWARF dwz has shared with another."""
    folder = tmp_path_factory.mktemp("debuginfod")
    source = install(tools.PROGRAMS / "symbols/app.c", folder / "app.c")
    program, other, files = folder / "app", folder / "other", folder / "files"
    tools.run("gcc", "-O1", "-g", "-Wl,--build-id", source, "-o", program)
    tools.run("gcc", "-O1", "-g", "-Wl,--build-id", "-DREBUILT", source, "-o", other)
    files.mkdir()
    tools.run("dwz", "-m", files / "shared.debug", "-M", "/usr/lib/debug/.dwz/shared.debug",
              program, other)
    install(program, files / "app", "--strip-all")
    install(program, files / "app.debug", "--only-keep-debug")
    confine = tools.compile_program(tools.native_arch(), "loopback_only.c", "-shared -fPIC",
                                    libc="glibc")
    port = free_port()
    process = subprocess.Popen(["debuginfod", "-F", "-c1", "-d", folder / "db", "-p", str(port),
                                files], env={**os.environ, "LD_PRELOAD": str(confine)},
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{port}"
    try:
        for file, what in [(program, "executable"), (program, "debuginfo"),
                           (program, f"source{source}"), (files / "shared.debug", "debuginfo")]:
            wanted = f"{url}/buildid/{build_id(file)}/{what}"
            tools.wait_for(lambda: serves(wanted), "the server's scan")
        yield SimpleNamespace(url=url, program=program, source=source)
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def asking(tmp_path):
    """asking(url): the environment of a user with an empty cache."""
    return lambda url, **more: {**os.environ, "DEBUGINFOD_URLS": url, "no_proxy": "127.0.0.1",
                                "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"), **more}


def test_a_stripped_file_gets_its_names(names, server, asking, tmp_path):
    install(server.program, tmp_path / "usr/bin/app", "--strip-all")
    recording = recording_of(server.program, *BOTH)
    assert names(recording, "--symfs", tmp_path) == [None, None]
    assert names(recording, "--symfs", tmp_path, env=asking(server.url)) == BOTH


def test_code_and_source_come_too_and_go_into_an_archive(names, phost, server, asking, tmp_path):
    """The archive shows where the source came from, since it reads none on this machine."""
    recording = recording_of(server.program, "hidden")
    names.run("archive", recording, "-o", tmp_path / "bare.tar.gz", env=asking(server.url))
    listing = ("annotate", "--stdio", "-i", tmp_path / "bare.tar.gz")
    offline = phost(*listing).stdout
    assert "hidden" in offline and "app.c:" in offline and SOURCE_LINE not in offline
    assert SOURCE_LINE in phost(*listing, env=asking(server.url)).stdout


def test_a_wrong_file_in_the_cache_is_refused(names, server, asking, tmp_path):
    recording = recording_of(server.program, *BOTH)
    assert names(recording, env=asking(server.url)) == BOTH
    for file in (tmp_path / "cache" / build_id(server.program)).iterdir():
        file.unlink()
        shutil.copy(build(flags="-DREBUILT"), file)
    assert names(recording, env=asking(server.url)) == [None, None]
    assert "is not the recorded" in names.stderr


def test_a_file_that_the_server_lacks_is_no_failure(names, server, asking):
    assert names(recording_of(build(), *BOTH), env=asking(server.url)) == [None, None]
    assert names.stderr == ""


@pytest.mark.parametrize("urls", [None, "", " "])
def test_without_the_variable_the_library_is_not_even_loaded(names, urls):
    env = {**os.environ, "LD_DEBUG": "files", **({} if urls is None else {"DEBUGINFOD_URLS": urls})}
    assert names(recording_of(build(), *BOTH), env=env) == [None, None]
    assert "file=libelf" in names.stderr
    assert "file=libdebuginfod" not in names.stderr and "file=libarchive" not in names.stderr


def test_a_server_that_is_down_or_silent_is_named_once(names, asking):
    recording = recording_of(build(), *BOTH)
    assert names(recording, env=asking(f"http://127.0.0.1:{free_port()}")) == [None, None]
    assert names.stderr.count("Connection refused; check DEBUGINFOD_URLS") == 1
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = asking(f"http://127.0.0.1:{silent.getsockname()[1]}", DEBUGINFOD_TIMEOUT="1",
                     DEBUGINFOD_RETRY_LIMIT="0")
        assert names(recording, env=env) == [None, None]
    assert names.stderr.count("nothing more is asked") == 1

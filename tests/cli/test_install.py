"""The tarballs, the package and a clone, each used outside the checkout; and an SDK's build."""

import os
import re
import shutil

import pytest

from support import reports, tools
from support.board import RUNNER
from support.consoles import mock_adb
from support.statistics import steady_split


@pytest.fixture(scope="module")
def release(phost):
    """The name that both tarballs begin with."""
    for arch in (tools.ROOT / "toolchains/cpus").glob("*.sh"):
        tools.agent(arch.stem)
    tools.make("dist", "deb")
    return "ptarget-" + phost("--version").stdout.split()[1]


@pytest.fixture(scope="module")
def prefix(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    tarball = tools.BUILD / f"{release}-linux-{tools.native_arch()}.tar.gz"
    tools.run("tar", "-xf", tarball, cwd=folder)
    return folder / release


@pytest.fixture
def source(release, tmp_path):
    tools.run("tar", "-xf", tools.BUILD / f"{release}.tar.gz", cwd=tmp_path)
    return tmp_path / release


def assert_records_and_reports(prefix, folder):
    phost, ptarget = (tools.Program(prefix / "bin" / name) for name in ("phost", "ptarget"))
    split = steady_split()
    ptarget("record", "--", split, 0.3, cwd=folder)
    sent = phost("record", "--adb", "-g", "--", split, 0.3, cwd=folder, env=mock_adb(folder))
    assert f"{prefix}/lib/ptarget/{tools.native_arch()}/ptarget" in sent.stderr
    for name in "ptarget.cap", "perf.data":
        report = phost("report", "-i", name, "--stdio", "--no-children", cwd=folder).stdout
        assert reports.shares(report).most_common(1)[0][0] == "leaf_sixty"


def help_options(program):
    """{command: its long options}"""
    commands = re.findall(r"^  ([a-z-]+)  ", tools.run(program, "--help").stdout, re.M)
    assert "record" in commands
    option = re.compile(r"^ +(?:-., )?(--\S+)", re.M)
    return {each: option.findall(tools.run(program, each, "--help").stdout) for each in commands}


def test_from_the_tarball(prefix, tmp_path):
    assert len(list(prefix.glob("lib/ptarget/*/ptarget"))) == 9
    assert_records_and_reports(prefix, tmp_path)


def test_from_the_package(release, tmp_path):
    [package] = tools.BUILD.glob(f"{release.replace('-', '_')}_*.deb")
    assert "libelf1" in tools.run("dpkg-deb", "-f", package, "Depends").stdout
    root = tmp_path / "root"
    root.mkdir()
    tools.run("dpkg", f"--root={root}", "--force-not-root,depends,bad-path", "--log=/dev/null",
              "-i", package)
    assert (root / "usr/share/man/man1/phost.1.gz").exists()
    assert_records_and_reports(root / "usr", tmp_path)


def test_from_a_clone(tmp_path):
    if not (tools.ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    tools.run("git", "clone", "-q", f"file://{tools.ROOT}", tmp_path / "clone")
    tools.make("install", "BUILD=build", "HOST_CFLAGS=-O0", f"DESTDIR={tmp_path}", "PREFIX=/opt/p",
               cwd=tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone")
    assert_records_and_reports(tmp_path / "opt/p", tmp_path)


def test_the_source_tarball_has_every_file(source):
    if not (tools.ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    files = tools.run("git", "ls-files", cwd=tools.ROOT).stdout.splitlines()
    assert [name for name in files if not (source / name).exists()] == []


def test_an_sdk_builds_the_agent_with_its_own_flags_and_no_download(source, tmp_path):
    zlib = tools.debian_binary("zlib1g-dev", "armv7", dependencies=False) / "usr"
    compiler = tmp_path / "sdk-cc"
    compiler.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\n'
                        'exec arm-linux-gnueabihf-gcc "$@"\n')
    compiler.chmod(0o755)
    # All that a build fetches goes into the cache. ARCH is as an SDK's environment sets it.
    env = {**os.environ, "PTARGET_CACHE": str(tmp_path / "cache"), "ARCH": "arm",
           "CC": f"{compiler} -marm", "CFLAGS": f"-O0 -I{zlib}/include",
           "LDFLAGS": f"-L{zlib}/lib/arm-linux-gnueabihf"}
    tools.make("install-ptarget", "BUILD=build", "CROSS_COMPILE=arm-linux-gnueabihf-",
               f"DESTDIR={tmp_path}/image", "PREFIX=/usr", cwd=source, env=env)
    assert not (tmp_path / "cache").exists()
    link = (tmp_path / "calls").read_text().splitlines()[-1]
    assert all(env[name].split()[-1] in link for name in ("CC", "CFLAGS", "LDFLAGS"))
    result = tools.run(RUNNER, "armv7", "--root", tmp_path / "image", "--", "ptarget", "record",
                       "--", "sh", "-c", "seq 50000 >/dev/null", timeout=600)
    assert re.search(r"[1-9]\d* samples", result.stderr)


@pytest.mark.parametrize("name", ["phost", "ptarget"])
def test_the_manual_and_the_completions_have_every_option(prefix, name):
    program = prefix / "bin" / name
    page = tools.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=300n",
                     prefix / f"share/man/man1/{name}.1")
    assert page.stderr == ""

    def bash(*words):
        script = ('. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _phost "$1"; '
                  'echo "${COMPREPLY[@]}"')
        return tools.run("bash", "-c", script, prefix / "share/bash-completion/completions" / name,
                         program, *words).stdout.split()

    def zsh(*words):
        script = ('_describe() { print -- ${${(P)2}%%:*} }; f() { . $file }; file=$0; '
                  'words=("$@") CURRENT=$# PREFIX=$@[-1]; f')
        return tools.run("zsh", "-fc", script,
                         prefix / "share/zsh/site-functions/_phost", program, *words).stdout.split()

    for command, options in help_options(program).items():
        section = page.stdout.split(f"\n   {name} {command}\n")[1].split(f"\n   {name} ")[0]
        assert set(options) <= set(section.split())
        assert command in bash(command[:2]) and command in zsh("")
        assert bash(command, "--") == [*options, "--help"] and zsh(command, "--") == options
    assert bash("record", "--", "ls", "--") == []

"""The tarballs, the package and a clone, each used outside the checkout; and an SDK's build."""

import os
import re
import shutil

import pytest

from support import reports, tools
from support.board import RUNNER, Board
from support.consoles import mock_adb
from support.statistics import steady_split

CPUS = {each.stem for each in (tools.ROOT / "toolchains/cpus").glob("*.sh")}


@pytest.fixture(scope="module")
def release(phost):
    """The name that both tarballs begin with."""
    for arch in CPUS:
        tools.agent(arch)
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


@pytest.fixture(scope="module")
def arm():
    """A board with no agent on it."""
    with Board("armv7", console=True, icount=2) as board:
        board.put(tools.compile_program("armv7", "split.c"))
        yield board


def assert_profiles_the_board(prefix, arm, folder):
    phost = tools.Program(prefix / "bin/phost")
    arm.sh("rm -rf /tmp/.ptarget-0")
    sent = phost("record", "--console", arm.console, "-g", "-F", 400, "--", "/job/split", 0.5,
                 cwd=folder, timeout=600)
    assert f"sending {prefix}/lib/ptarget/armv7/ptarget" in sent.stderr
    report = phost("report", "--symfs", arm.root, "--stdio", "--no-children", cwd=folder).stdout
    assert reports.shares(report).most_common(1)[0][0] == "leaf_sixty" and "middle_a" in report


def assert_records_and_reports(prefix, arm, folder):
    assert_profiles_the_board(prefix, arm, folder)
    phost, ptarget = (tools.Program(prefix / "bin" / name) for name in ("phost", "ptarget"))
    split = steady_split()
    ptarget("record", "--", split, 0.3, cwd=folder)
    sent = phost("record", "--adb", "-g", "--", split, 0.3, cwd=folder, env=mock_adb(folder))
    assert f"{prefix}/lib/ptarget/{tools.native_arch()}/ptarget" in sent.stderr
    sent = phost("record", "--adb", "--heap", "-o", "heap.data", "--", "ls", cwd=folder,
                 env=mock_adb(folder))
    assert f"{prefix}/lib/ptarget/{tools.native_arch()}/libptarget-heap.so" in sent.stderr
    for name in "ptarget.cap", "perf.data":
        report = phost("report", "-i", name, "--stdio", "--no-children", cwd=folder).stdout
        assert reports.shares(report).most_common(1)[0][0] == "leaf_sixty"


def agents_in(prefix):
    """The CPUs that have an agent there, and its library."""
    return {agent.parent.name for agent in prefix.glob("lib/ptarget/*/ptarget")
            if agent.with_name("libptarget-heap.so").exists()}


def help_options(program):
    """{command: its long options}"""
    commands = re.findall(r"^  ([a-z-]+)  ", tools.run(program, "--help").stdout, re.M)
    assert "record" in commands
    option = re.compile(r"^ +(?:-., )?(--[^\s[]+)", re.M)
    return {each: option.findall(tools.run(program, each, "--help").stdout) for each in commands}


def test_from_the_tarball(prefix, arm, tmp_path):
    assert agents_in(prefix) == CPUS
    assert_records_and_reports(prefix, arm, tmp_path)


def test_from_the_package(release, arm, tmp_path):
    [package] = tools.BUILD.glob(f"{release.replace('-', '_')}_*.deb")
    assert "libelf1" in tools.run("dpkg-deb", "-f", package, "Depends").stdout
    root = tmp_path / "root"
    root.mkdir()
    tools.run("dpkg", f"--root={root}", "--force-not-root,depends,bad-path", "--log=/dev/null",
              "-i", package)
    assert (root / "usr/share/man/man1/phost.1.gz").exists() and agents_in(root / "usr") == CPUS
    assert_records_and_reports(root / "usr", arm, tmp_path)
    tools.run(root / "usr/bin/ptarget", "record", "--heap", "--", "ls", cwd=tmp_path)


def test_from_a_clone_with_one_cross_compiler(arm, tmp_path):
    if not (tools.ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    wanted, broken = {"armv7", tools.native_arch()}, tmp_path / "broken"
    broken.mkdir()
    for compiler in {tools.describe(cpu, "CROSS") + "gcc" for cpu in CPUS - wanted}:
        (broken / compiler).symlink_to("/bin/false")
    tools.run("git", "clone", "-q", f"file://{tools.ROOT}", tmp_path / "clone")
    said = tools.make("install", "BUILD=build", "HOST_CFLAGS=-O0", f"DESTDIR={tmp_path}",
                      "PREFIX=/opt/p", cwd=tmp_path / "clone",
                      env={**os.environ, "PATH": f"{broken}:{os.environ['PATH']}"}).stdout
    shutil.rmtree(tmp_path / "clone")
    assert set(re.search(r"agents for (.*) in /", said)[1].split()) == wanted
    assert set(re.findall(r"Left out the (\w+) agent, which needs \S+-gcc", said)) == CPUS - wanted
    assert agents_in(tmp_path / "opt/p") == wanted
    assert_records_and_reports(tmp_path / "opt/p", arm, tmp_path)


def test_under_sudo_the_owner_of_the_build_does_the_building(tmp_path):
    if os.geteuid():
        pytest.skip("needs root")
    build, runuser = tmp_path / "build", tmp_path / "runuser"
    build.mkdir()
    shutil.chown(build, "nobody")
    runuser.write_text('#!/bin/sh\necho "runuser $*"; exit 1\n')
    runuser.chmod(0o755)
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "SUDO_USER": "nobody"}
    result = tools.make("install", f"BUILD={build}", f"DESTDIR={tmp_path}", env=env, check=False)
    assert re.fullmatch(r"runuser -u nobody -- make .*installable\n", result.stdout)
    assert result.returncode and not list(build.iterdir())


@pytest.mark.parametrize("part", ["host", "armv7", "fuzz"])
def test_a_changed_header_counts_however_the_build_folder_is_spelled(tmp_path, part):
    def compiles(folder, *options):
        built = f"{folder}/{part}/obj/shared/huffman.o"
        return "CC shared/huffman.c" in tools.make(f"BUILD={folder}", built, *options).stdout

    relative = os.path.relpath(tmp_path, tools.ROOT)
    assert compiles(tmp_path) and not compiles(relative)
    assert compiles(relative, "--what-if=shared/huffman.h")
    assert compiles(tmp_path, "--what-if=shared/huffman.h")


def test_the_source_tarball_has_every_file(source):
    if not (tools.ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    files = tools.run("git", "ls-files", cwd=tools.ROOT).stdout.splitlines()
    assert [name for name in files if not (source / name).exists()] == []


def test_an_sdk_builds_the_agent_with_its_own_flags_and_no_download(source, tmp_path):
    compiler = tmp_path / "sdk-cc"
    compiler.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\n'
                        'exec arm-linux-gnueabihf-gcc "$@"\n')
    compiler.chmod(0o755)
    # All that a build fetches goes into the cache. ARCH is as an SDK's environment sets it.
    env = {**os.environ, "PTARGET_CACHE": str(tmp_path / "cache"), "ARCH": "arm",
           "CC": f"{compiler} -marm", "CFLAGS": "-O0", "LDFLAGS": "-Wl,-O1"}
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
        assert set(options) <= set(section.replace("[", " ").split())
        assert command in bash(command[:2]) and command in zsh("")
        assert bash(command, "--") == [*options, "--help"] and zsh(command, "--") == options
    assert bash("record", "--", "ls", "--") == []
    assert name != "phost" or bash("kmem", "") == zsh("kmem", "") == ["stat"]

"""`phost annotate` as text: its shares, its options, and the files that it can list."""

import itertools
import lzma
import re
import shutil

import pytest

from support import kernels, listings, reports, tools
from support.listings import LEAVES, hits, instructions, mnemonics, parse, scattered, split
from support.naming import (PID, Recording, build, build_id, install, recording_of, symbols,
                            without_section_headers)
from support.unwinding import MIPS16

CPUS = [("armv7", "-marm"), ("armv7", "-mthumb"), ("aarch64", ""), ("mips", ""), ("riscv64", ""),
        ("x86_64", "")]
HOSTILE = "a'\"$(touch pwned);`touch pwned` \x1b]0;title\x07\x1b[31m"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def annotate(phost, tmp_path, root):
    """annotate(recording, *options, program=None), with the program as the root's /usr/bin/app."""
    def run(recording, *options, program=None, **keywords):
        if program:
            install(program, root / "usr/bin/app")
        recording.write(tmp_path / "perf.data")
        return phost("annotate", "--symfs", root, *options, cwd=tmp_path, **keywords)
    return run


def by_stock_perf(*options, **keywords):
    return parse(reports.perf("annotate", "--stdio", "--skip-missing", *options, **keywords).stdout)


def assert_same_shares(ours, theirs):
    def table(found):
        return {(each.event, each.name): hits(each) for each in found}
    assert table(ours) == table(theirs) and all(table(ours).values()) and ours


@pytest.mark.parametrize("members", [(), ("task-clock", "page-faults")], ids=["single", "group"])
@pytest.mark.parametrize("arch, flags", CPUS)
def test_shares_equal_stock_perfs(annotate, tmp_path, root, arch, flags, members):
    program = split(arch, flags)
    group = ["--group"] * bool(members)
    ours = parse(annotate(scattered(program, arch, members), *group, program=program).stdout)
    assert [each.name for each in ours] == list(LEAVES)
    assert mnemonics(ours[0]) == instructions(program, "leaf_sixty", arch)
    assert_same_shares(ours, by_stock_perf("--symfs", root, "--objdump", listings.objdump(arch),
                                           *group, cwd=tmp_path))


@pytest.mark.parametrize("name, options", [
    ("armv7/flat", []), ("armv7/fp-apcs", []), ("armv7/group", ["--group"]),
    ("armv7/two-events", []), ("aarch64/cycles", []), ("mips/flat", []),
    ("mips/group", ["--group"]), ("riscv64/stack", []), ("x86_64/threads", [])])
def test_shares_of_real_recordings_equal_stock_perfs(phost, testdata, rootfs, name, options):
    arch = name.split("/")[0]
    words = ["-i", testdata / f"recordings/{name}.data", "--symfs", rootfs(arch), *options,
             "--objdump", listings.objdump(arch), "leaf_thirty"]
    assert_same_shares(parse(phost("annotate", *words).stdout), by_stock_perf(*words))


@pytest.mark.parametrize("options", [["-n"], ["--show-total-period"], ["--percent-type=local-hits"],
                                     ["--percent-type=global-period"]])
def test_other_units_equal_stock_perfs(annotate, tmp_path, root, options):
    ours = annotate(scattered(split("x86_64")), *options, program=split("x86_64"))
    assert_same_shares(parse(ours.stdout), by_stock_perf("--symfs", root, *options, cwd=tmp_path))


def test_sums_by_line_equal_stock_perfs(annotate, tmp_path, root):
    def sums(text):
        return re.findall(r"^ +([\d.]+) (split.c:\d+)$", text, re.M)
    ours = annotate(scattered(split("x86_64")), "-l", "leaf_ten", program=split("x86_64")).stdout
    theirs = reports.perf("annotate", "--stdio", "--symfs", root, "-l", "leaf_ten", cwd=tmp_path)
    assert sums(ours) == sums(theirs.stdout) and len(sums(ours)) > 1
    assert " // split.c:" in ours


@pytest.mark.parametrize("arch, flags", [*CPUS, ("powerpc", ""), ("i386", "")])
def test_llvm_lists_the_same_shares(annotate, arch, flags):
    recording = scattered(split(arch, flags), arch)
    gnu = annotate(recording, program=split(arch, flags))
    llvm = annotate(recording, "--objdump", "llvm-objdump")
    assert_same_shares(parse(llvm.stdout), parse(gnu.stdout))
    assert "unknown" not in llvm.stdout and "sum = sum * sum + i;" in llvm.stdout


def test_each_event_is_listed_alone_and_objdump_runs_once_a_function(annotate, tmp_path):
    program = split("x86_64")
    recording = scattered(program, members=["task-clock"])
    found = parse(annotate(recording, "--objdump", listings.spy(tmp_path), program=program).stdout)
    assert [(each.event, each.name) for each in found] == [
        (event, name) for event in ("cpu-clock", "task-clock") for name in LEAVES]
    assert hits(found[0]) != hits(found[3])
    ranges = re.findall(r"--start-address=(\w+) --stop-address=(\w+)",
                        (tmp_path / "runs").read_text())
    assert [(int(start, 16), int(stop, 16) - int(start, 16)) for start, stop in ranges] == [
        symbols(program)[name] for name in LEAVES]


def test_a_group_lists_a_function_that_only_a_member_hit(annotate):
    program = split("x86_64")
    recording = scattered(program, members=["page-faults"])
    main = symbols(program)["main"].address
    recording.sample(recording.events[1], PID, recording.load(program) + main)
    [listing] = parse(annotate(recording, "--group", "main", program=program).stdout)
    assert hits(listing) == {main: ["0.00", "100.00"]}


def test_source_raw_bytes_and_style(annotate):
    def text(*options):
        return annotate(recording, "leaf_ten", *options, program=split("x86_64")).stdout
    recording = scattered(split("x86_64"))
    assert re.search(r": 35 +for \(unsigned i = tenth; i > 0; i--\)\n +[\d.]+ : ", text())
    assert "unsigned" not in text("--no-source") and "split.c" not in text("--no-source")
    assert re.search(r": +c3 +ret", text("--asm-raw")) and not re.search(r"c3 +ret", text())
    assert text("--asm-raw", "--no-asm-raw") == text()
    assert "%edx" in text() and "%edx" not in text("-M", "intel")


def test_the_bytes_of_a_long_instruction_stay_together(annotate):
    program = split("x86_64", "-mcmodel=large")
    found = annotate(scattered(program), "--asm-raw", "leaf_ten", program=program).stdout
    assert re.search(r":   (\w\w ){10} +movabs", found)


@pytest.mark.parametrize("objdump", ["objdump", "llvm-objdump"])
def test_prefix_finds_sources_that_were_built_elsewhere(annotate, tmp_path, objdump):
    program = split("x86_64", f"-fdebug-prefix-map={tools.PROGRAMS}=/builder/job/src")
    recording = scattered(program)
    (tmp_path / "tree/src").mkdir(parents=True)
    source = (tools.PROGRAMS / "split.c").read_text().replace("    ", "\t").replace("\n", "\r\n")
    (tmp_path / "tree/src/split.c").write_bytes(source.encode())

    lost = annotate(recording, "--objdump", objdump, program=program)
    assert "/builder/job/src/split.c:18" in lost.stdout and "* sum" not in lost.stdout
    assert lost.stderr.count("--prefix") == 2 and "/builder/job/src/split.c" in lost.stderr
    found = annotate(recording, "--objdump", objdump, "--prefix", "tree", "--prefix-strip", 2)
    assert "                sum = sum * sum + i;\n" in found.stdout and found.stderr == ""


def test_filters_choose_the_samples(annotate):
    program = split("x86_64")
    recording = Recording()
    recording.cpus, recording.events, recording.records = True, [], []
    clock = recording.event("cpu-clock")
    bias = recording.load(program)
    code = list(instructions(program, "leaf_ten", "x86_64"))
    for cpu in (0, 1):
        recording.sample(clock, PID, bias + code[cpu], cpu=cpu)
    assert hits(parse(annotate(recording, "-C", 1, program=program).stdout)[0]) == \
        {code[1]: ["100.00"]}
    assert parse(annotate(recording, "-d", "app").stdout)
    assert annotate(recording, "-d", "libc.so.6").stdout == ""


def test_percent_limit_leaves_out_cold_functions(annotate):
    found = annotate(scattered(split("x86_64")), "--percent-limit", 25, program=split("x86_64"))
    assert [each.name for each in parse(found.stdout)] == ["leaf_sixty", "leaf_thirty"]


@pytest.mark.parametrize("objdump", ["arm-linux-gnueabihf-objdump", "llvm-objdump"])
@pytest.mark.parametrize("mode", ["-marm", "-mthumb"])
def test_stripped_arm_code_is_listed_in_its_own_mode(annotate, root, objdump, mode):
    program = split("armv7", f"{mode} -rdynamic")
    recording = scattered(program, "armv7")
    whole = parse(annotate(recording, "--objdump", objdump, program=program).stdout)[0]
    install(program, root / "usr/bin/app", "--strip-all", arch="armv7")
    stripped = parse(annotate(recording, "--objdump", objdump).stdout)[0]
    assert hits(stripped) == hits(whole)
    assert all(mnemonics(stripped)[at] == mnemonics(whole)[at] for at in hits(whole))
    assert re.search(r"bne.* <leaf_sixty\+0x", stripped.text)


def test_mips16e_and_mips32_are_each_listed_in_their_own_mode(annotate, root):
    """Only one function is exported, and objdump by itself would list all in that one's mode."""
    program = split("mips", "-Wl,--export-dynamic-symbol=leaf_sixty", "unwind/mixed_modes.c")
    recording = scattered(program, "mips")
    whole = parse(annotate(recording, program=program).stdout)
    assert {min(b - a for a, b in itertools.pairwise(each.rows)) for each in whole} == {2, 4}
    install(program, root / "usr/bin/app", "--strip-all", arch="mips")
    stripped = parse(annotate(recording).stdout)
    without_section_headers(root / "usr/bin/app", root / "usr/bin/app")
    for found in whole, stripped, parse(annotate(recording).stdout):
        for name, listing in zip(LEAVES, found, strict=True):
            assert instructions(program, name, "mips").items() <= mnemonics(listing).items()


def test_mips16e_is_not_left_to_llvm(annotate):
    program = split("mips", MIPS16)
    result = annotate(scattered(program, "mips"), "--objdump", "llvm-objdump", program=program,
                      check=False)
    assert result.returncode == 1
    assert "can't decode MIPS16e" in result.stderr and "binutils-mips-linux-gnu," in result.stderr


def test_mips16e_instructions_have_their_own_lines(annotate):
    """The rows of its line table have the mode bit."""
    program = split("mips", MIPS16)
    start = symbols(program)["leaf_thirty"][0]
    said = tools.run(tools.describe("mips", "CROSS") + "addr2line", "-se", program, hex(start + 1))
    recording = Recording("mips")
    recording.sample(recording.clock, PID, recording.load(program) + start)
    assert said.stdout.split()[0] in annotate(recording, "-l", program=program).stdout


@pytest.mark.parametrize("arch, flags", CPUS)
def test_a_function_without_a_name(annotate, root, arch, flags):
    program = split(arch, f"{flags} -fvisibility=hidden")
    install(program, root / "usr/bin/app", "--strip-all", arch=arch)
    recording = scattered(program, arch, functions=["leaf_thirty"])
    [listing] = parse(annotate(recording).stdout)
    assert listing.name.startswith("app+0x")
    assert parse(annotate(recording, listing.name).stdout) == [listing]
    code = instructions(program, "leaf_thirty", arch)
    assert hits(listing) and all(mnemonics(listing)[at] == code[at] for at in hits(listing))


@pytest.mark.parametrize("arch", ["armv7", "mips", "x86_64"])
def test_a_file_without_section_headers(annotate, root, arch):
    program = split(arch, "-rdynamic")
    recording = scattered(program, arch)
    whole = parse(annotate(recording, program=program).stdout)
    without_section_headers(program, root / "usr/bin/app")
    bare = parse(annotate(recording).stdout)
    assert_same_shares(bare, whole)
    assert all(mnemonics(bare[0])[at] == mnemonics(whole[0])[at] for at in hits(whole[0]))


@pytest.mark.parametrize("arch", ["armv7", "x86_64"])
def test_names_and_source_come_from_a_separate_debug_file(annotate, root, arch):
    program = split(arch)
    recording = scattered(program, arch, functions=["leaf_ten", "outer"])
    whole = annotate(recording, program=program).stdout
    identity = build_id(program)
    install(program, root / "usr/bin/app", "--strip-all", arch=arch)
    install(program, root / f"usr/lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug",
            "--only-keep-debug", arch=arch)
    apart = annotate(recording).stdout
    assert list(map(mnemonics, parse(apart))) == list(map(mnemonics, parse(whole)))
    assert "<middle_a>" in apart and "sum = sum * sum + i;" in apart


@pytest.mark.parametrize("slide", [0, kernels.SLIDE])
def test_the_kernel_from_its_vmlinux(annotate, slide):
    found = parse(annotate(kernels.vmlinux_recording(slide), "-k", kernels.vmlinux()).stdout)
    assert {each.name: hits(each) for each in found} == {
        name: {symbols(kernels.vmlinux())[name].address: ["100.00"]} for name in kernels.FUNCTIONS}


@pytest.mark.parametrize("objdump", ["objdump", "llvm-objdump"])
@pytest.mark.parametrize("ending, pack", [("", bytes), (".xz", lzma.compress)])
def test_a_module_with_code_in_several_sections(annotate, root, ending, pack, objdump):
    path = f"/lib/modules/6.1.0-board/snd-pcm.ko{ending}"
    install(kernels.module(), root / path[1:]).write_bytes(pack(kernels.module().read_bytes()))
    found = parse(annotate(kernels.module_recording(path), "--objdump", objdump).stdout)
    linked = parse(annotate(kernels.vmlinux_recording(0), "-k", kernels.vmlinux(),
                            "--objdump", objdump).stdout)
    assert {each.name: list(mnemonics(each).values()) for each in found} == {
        each.name: list(mnemonics(each).values()) for each in linked}
    assert all(hits(each) == {0: ["100.00"]} for each in found)


def test_the_vdso(annotate, tmp_path):
    vdso = build("kernel.c", "-DMODULE -shared -fPIC -nostdlib", name="vdso.so")
    identity = build_id(vdso)
    install(vdso, tmp_path / f".build-id/{identity[:2]}/{identity[2:]}/vdso")
    recording = Recording()
    recording.build_id("[vdso]", identity)
    recording.mmap(PID, 0x7fff00000000, 0x4000, "[vdso]")
    recording.hit(0x7fff00000000 + symbols(vdso)["first_function"].address)
    [listing] = parse(annotate(recording, "--buildid-dir", tmp_path).stdout)
    assert mnemonics(listing) == instructions(vdso, "first_function", "x86_64")


def test_the_kernel_without_a_vmlinux_is_an_error_unless_skipped(annotate, tmp_path):
    recording = scattered(split("x86_64"))
    recording.load_kernel(kernels.TEXT)
    recording.sample(recording.clock, PID, kernels.TEXT + 0x104, period=10**9)
    (tmp_path / "kallsyms").write_text("".join(
        f"{kernels.TEXT + at:x} T {name}\n" for at, name in
        [(0, "_text"), (0x100, "schedule"), (0x200, "_etext")]))

    failed = annotate(recording, "--kallsyms=kallsyms", "schedule", program=split("x86_64"),
                      check=False)
    assert failed.returncode == 1
    assert all(word in failed.stderr for word in ("schedule", "--vmlinux", "--skip-missing"))
    skipped = annotate(recording, "--kallsyms=kallsyms")
    assert [each.name for each in parse(skipped.stdout)] == list(LEAVES)
    assert "schedule" in skipped.stderr


def test_a_missing_file_is_an_error_unless_skipped(annotate):
    recording = scattered(split("x86_64"))
    for options in ([], ["leaf_ten"]):
        failed = annotate(recording, *options, check=False)
        assert failed.returncode == 1 and "app" in failed.stderr and "--symfs" in failed.stderr
    assert len(annotate(recording, "--skip-missing").stderr.splitlines()) == 1


def test_a_function_without_samples_gets_suggestions(annotate):
    failed = annotate(scattered(split("x86_64")), "leaf", program=split("x86_64"), check=False)
    assert failed.returncode == 1 and all(name in failed.stderr for name in LEAVES)


def test_an_empty_recording_is_no_failure(annotate):
    result = annotate(Recording(), "main")
    assert result.stdout == "" and "no samples" in result.stderr


@pytest.mark.parametrize("options", [["--percent-type=x"], ["--percent-limit=many"], ["a", "b"],
                                     ["-s", "a", "b"], ["--prefix-strip=-1"], ["-C", "x"]])
def test_usage_errors(phost, options):
    assert phost("annotate", *options, check=False).returncode == 2


@pytest.mark.parametrize("name, real", [
    ("armv7a-poky-linux-musleabi-objdump", "arm-linux-gnueabihf-objdump"),
    ("llvm-objdump-11", "llvm-objdump"), ("objdump", "arm-linux-gnueabihf-objdump")])
def test_objdump_is_chosen_by_the_files_cpu(annotate, tmp_path, name, real):
    for other in ("aarch64-linux-gnu-objdump", "arm64-apple-objdump", "mips-linux-objdump"):
        listings.script(tmp_path / "bin" / other, "echo >wrong; exit 1")
    listings.script(tmp_path / "bin" / name, f'exec {shutil.which(real)} "$@"')
    result = annotate(scattered(split("armv7"), "armv7"), program=split("armv7"),
                      env={"PATH": f"/nowhere::{tmp_path}/bin"})
    assert len(parse(result.stdout)) == 3 and not (tmp_path / "wrong").exists()


@pytest.mark.parametrize("body, said", [
    (None, "no objdump on PATH"),
    ("echo \"objdump: can't disassemble for architecture UNKNOWN!\" >&2; exit 1", "UNKNOWN!"),
    ("echo 'objdump: a mere warning' >&2", "a mere warning"), ("kill -SEGV $$", "signal 11")])
def test_a_failure_has_objdumps_words_and_the_package(annotate, tmp_path, body, said):
    if body:
        listings.script(tmp_path / "bin/objdump", body)
    result = annotate(scattered(split("mips"), "mips"), program=split("mips"), check=False,
                      env={"PATH": f"{tmp_path}/bin"})
    assert result.returncode == 1
    assert said in result.stderr and "binutils-mips-linux-gnu" in result.stderr


def test_a_named_objdump_that_is_missing_is_not_replaced(annotate):
    result = annotate(scattered(split("x86_64")), "--objdump", "arm-linux-objdump",
                      program=split("x86_64"), check=False)
    assert result.returncode == 1 and "arm-linux-objdump: No such file" in result.stderr


def test_an_llvm_too_old_for_some_options(annotate, tmp_path):
    old = listings.script(tmp_path / "old", """case " $* " in *" -z "*)
        echo "llvm-objdump: Unknown command line argument '-z'." >&2; exit 1; esac
        exec llvm-objdump "$@" """)
    result = annotate(scattered(split("x86_64")), "--objdump", old, program=split("x86_64"))
    assert len(parse(result.stdout)) == 3


@pytest.mark.parametrize("mangled, name", [
    ("_ZN6shapes3Box4drawEPKci", "shapes::Box::draw"),
    ("_ZN3app4work17h0123456789abcdefE", "app::work"),
    ("_RNvNtCs1234_7mycrate6parser5parse", "mycrate::parser::parse")])
def test_names_are_demangled(annotate, root, mangled, name):
    program = install(split("x86_64"), root / "usr/bin/app", f"--redefine-sym=leaf_ten={mangled}")
    text = annotate(recording_of(program, mangled), name).stdout
    assert re.search(rf"jne .*<{name}.*\+0x", text) and mangled not in text


def test_lines_need_no_other_program(annotate, tmp_path):
    spy = listings.spy(tmp_path, shutil.which("objdump"))
    result = annotate(scattered(split("x86_64")), "-l", "leaf_ten", "--objdump", spy,
                      program=split("x86_64"), env={"PATH": "/nowhere"})
    assert "split.c:36" in result.stdout and (tmp_path / "runs").read_text().count("\n") == 1


@pytest.mark.parametrize("file", [HOSTILE, "-x", "@x"])
def test_hostile_names_stay_text(phost, tmp_path, file):
    source = tmp_path / "evil.c"
    source.write_text((tools.PROGRAMS / "split.c").read_text().replace("+ i;", "+ i; // \x1b[2J"))
    tools.run("gcc", "-O2", "-g", source, "-o", tmp_path / "plain")
    recording = scattered(tmp_path / "plain", path=f"/{file}")
    install(tmp_path / "plain", tmp_path / file,
            f"--redefine-sym=leaf_ten={HOSTILE}")
    recording.write(tmp_path / "perf.data")
    result = phost("annotate", "--symfs", ".", "-lP", cwd=tmp_path)
    assert len(parse(result.stdout)) == 3 and "<a'\"$(touch pwned);`touch pwned` ?]" in \
        result.stdout
    assert not re.search("[\x1b\x07]", result.stdout + result.stderr)
    assert not list(tmp_path.glob("**/pwned"))


def test_html_and_gtk_write_the_page(annotate, tmp_path):
    recording = scattered(split("x86_64"))
    assert annotate(recording, "--html", "page.html", "leaf_ten",
                    program=split("x86_64")).stdout == ""
    page = (tmp_path / "page.html").read_text()
    viewer = listings.script(tmp_path / "viewer", f'/bin/cp "$1" {tmp_path}/seen.html')
    annotate(recording, "--gtk", "leaf_ten",
             env={"BROWSER": str(viewer), "TMPDIR": str(tmp_path), "PATH": "/usr/bin"})
    assert "<html" in page and (tmp_path / "seen.html").read_text() == page

    failed = annotate(recording, "--gtk", check=False, env={"TMPDIR": str(tmp_path),
                                                            "PATH": "/none"})
    assert failed.returncode == 1 and re.search(r"xdg-open.* open \S+\.html", failed.stderr)

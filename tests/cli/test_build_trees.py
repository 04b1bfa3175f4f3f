"""The top of a Buildroot, Yocto or OpenWrt build as --symfs. The trees are made here, with the
folders and file names that those systems use."""

from collections import namedtuple

import pytest

from support import tools
from support.kernels import FUNCTIONS, SLIDE, module, module_recording, vmlinux, vmlinux_recording
from support.naming import (PID, Recording, build, build_id, install, recording_of, symbols,
                            without_section_headers)

BOTH = ["exported", "hidden"]
SOURCE_LINE = "sink = sink * 33 + i;"
# `compiled_as` is the folder that the debug information names.
Layout = namedtuple("Layout", "root package sources compiled_as kernel")
RECIPE = "build/tmp/work/core2-64-poky-linux/app/1.0-r0"
LAYOUTS = {
    "Buildroot": Layout("output/target", "output/build/app-1.0/src", "output/build/app-1.0/src",
                        "/home/builder/br/output/build/app-1.0/src", "output/build/linux-6.1"),
    "Yocto": Layout("build/tmp/work/qemux86_64-poky-linux/core-image-minimal/1.0-r0/rootfs",
                    f"{RECIPE}/package/usr/bin/.debug",
                    f"{RECIPE}/package/usr/src/debug/app/1.0-r0", "/usr/src/debug/app/1.0-r0",
                    "build/tmp/work/qemux86_64-poky-linux/linux-yocto/6.1-r0/linux-qemu-build"),
    "OpenWrt": Layout("build_dir/target-x86_64_musl/root-x86",
                      "build_dir/target-x86_64_musl/app-1.0/src",
                      "build_dir/target-x86_64_musl/app-1.0/src", "app-1.0/src",
                      "build_dir/target-x86_64_musl/linux-x86_64/linux-6.1"),
}
each_system = pytest.mark.parametrize("system", LAYOUTS)


def make_tree(top, system, built_as="app", installed_as="usr/bin/app"):
    """As each system leaves a program: only Yocto's has a build-id. Returns it, unstripped."""
    layout = LAYOUTS[system]
    source = install(tools.PROGRAMS / "symbols/app.c", top / layout.sources / "app.c")
    program = top.parent / "unstripped"
    tools.run("gcc", "-O1", "-g", f"-fdebug-prefix-map={source.parent}={layout.compiled_as}",
              f"-Wl,--build-id={'sha1' if system == 'Yocto' else 'none'}", "app.c", "-o", program,
              cwd=source.parent)
    kept, installed = top / layout.package / built_as, top / layout.root / installed_as
    if system == "Yocto":
        install(program, kept, "--only-keep-debug")
        install(program, installed, "--strip-all", f"--add-gnu-debuglink={kept}")
    else:
        install(program, kept)
        install(program, installed, "--strip-all")
    if system == "OpenWrt":
        without_section_headers(installed, installed)
    return program


@each_system
def test_names_and_sources_are_found_from_the_top(names, tmp_path, system):
    top = tmp_path / "odd [top], {really}"
    recording = recording_of(make_tree(top, system), *BOTH)
    install(build(flags="-DREBUILT"), top / LAYOUTS[system].package / "../a-stale-copy/app")

    assert names(recording, "--symfs", top / LAYOUTS[system].root) == [None, None]
    assert names(recording, "--symfs", top) == BOTH
    assert names.warnings == ""
    assert SOURCE_LINE in names.run("annotate", recording, "--stdio", "--symfs", top).stdout


@pytest.mark.parametrize("system, folder", [("Buildroot", "output"), ("Yocto", "build"),
                                            ("Yocto", "build/tmp")])
def test_the_output_folder_will_do_as_well(names, tmp_path, system, folder):
    recording = recording_of(make_tree(tmp_path / "top", system), *BOTH)
    assert names(recording, "--symfs", tmp_path / "top" / folder) == BOTH


@pytest.mark.parametrize("built_as, installed_as", [
    ("busybox_unstripped", "bin/busybox"), (".libs/libapp.so.1.2.3", "usr/lib/libapp.so.1"),
    ("main", "usr/sbin/another-name")])
def test_a_file_that_was_installed_under_another_name(names, tmp_path, built_as, installed_as):
    program = make_tree(tmp_path / "top", "Buildroot", built_as, installed_as)
    recording = recording_of(program, *BOTH, path=f"/{installed_as}")
    assert names(recording, "--symfs", tmp_path / "top") == BOTH


@each_system
def test_a_package_that_was_rebuilt_since_gives_no_names(names, tmp_path, system):
    top = tmp_path / "top"
    recording = recording_of(make_tree(top, system), *BOTH)
    install(build(flags="-DREBUILT"), top / LAYOUTS[system].package / "app")

    assert names(recording, "--symfs", top) == [None, None]
    report = names.report(recording, "--symfs", top)
    assert f"{top / LAYOUTS[system].package}/app: " in report
    assert f"{system} keeps unstripped files in {top}" in report and "none there fits" in report


@each_system
def test_the_kernel_and_its_modules(names, tmp_path, system):
    top, layout = tmp_path / "top", LAYOUTS[system]
    make_tree(top, system)
    install(vmlinux("-DKASLR"), top / layout.kernel / "arch/x86/boot/compressed/vmlinux")
    install(vmlinux(), top / layout.kernel / "vmlinux")
    recording = vmlinux_recording(SLIDE)
    assert names(recording, "--symfs", top) == [None, None], "nothing shows that it is the one"
    recording.build_id("[kernel.kallsyms]", build_id(vmlinux()), kernel=True)
    assert names(recording, "--symfs", top) == FUNCTIONS

    install(module(), top / layout.root / "lib/modules/6.1.0-board/snd-pcm.ko", "--strip-unneeded",
            *(f"--strip-symbol={name}" for name in [*FUNCTIONS, "early_function"]))
    install(module(), top / layout.package / "snd-pcm.ko")
    assert names(module_recording("[snd_pcm]"), "--symfs", top) == FUNCTIONS


def test_a_kernel_without_a_build_id_is_known_by_its_banner(names, tmp_path):
    top = tmp_path / "top"
    make_tree(top, "Buildroot")
    kernel = install(vmlinux(), top / LAYOUTS["Buildroot"].kernel / "vmlinux")
    kernel.write_bytes(kernel.read_bytes() + b"Linux version 6.1.0-board (builder)")
    assert names(vmlinux_recording(SLIDE), "--symfs", top) == FUNCTIONS


@each_system
def test_a_root_within_a_build_is_told_of_the_build(names, tmp_path, system):
    top = tmp_path / "top"
    recording = recording_of(make_tree(top, system), *BOTH)
    report = names.report(recording, "--symfs", top / LAYOUTS[system].root)
    assert f"{system} keeps unstripped files in " in report
    advised = report.split("; give --symfs ")[-1].splitlines()[0]
    assert names(recording, "--symfs", advised) == BOTH


@pytest.mark.parametrize("release, said", [
    ("NAME=Buildroot\nID=buildroot\n", "Buildroot keeps unstripped files in output/build/"),
    ('ID=mine\nCPE_NAME="cpe:/o:openembedded:mine:1"\n', "Yocto keeps unstripped files in tmp/"),
    ('ID="openwrt"\n', "OpenWrt keeps unstripped files in ./build_dir/"),
    ("ID=other\n", "--symfs also takes the top of a Buildroot, Yocto or OpenWrt build")])
def test_a_root_on_its_own_says_which_system_built_it(names, tmp_path, release, said):
    install(build(), tmp_path / "usr/bin/app", "--strip-all")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/os-release").write_text(release)
    assert said in names.report(recording_of(build(), *BOTH), "--symfs", tmp_path)


def test_missing_files_are_ranked_with_the_callers_that_they_would_name(names, tmp_path):
    recording = Recording()
    named = recording.load(install(build(), tmp_path / "usr/bin/app"))
    named += symbols(build())["hidden"].address
    recording.mmap(PID, 0x1000, 0x1000, "/lib/libleaf.so")
    recording.mmap(PID, 0x3000, 0x1000, "/lib/libcaller.so")
    for stack, count in [([0x1010, named + 4], 2), ([named, 0x3010, 0x3020], 7), ([named], 1)]:
        for _ in range(count):
            recording.sample(recording.clock, PID, stack)
    report = names.run("report", recording, "--stdio", "--symfs", tmp_path).stdout
    assert "name the most: /lib/libcaller.so (70%), /lib/libleaf.so (20%)\n" in report

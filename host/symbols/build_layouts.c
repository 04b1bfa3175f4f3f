#include "host/symbols/build_layouts.h"

#include <stddef.h>

const struct build_layout build_layouts[] = {
    {
        .name = "Buildroot",
        .outputs = "{,output,output/*}",
        .marks = {"build", "{target,staging,host}"},
        .roots = "{target,host/*/sysroot,host/usr/*/sysroot,staging}",
        .packages = "{build/*,images/vmlinux}",
        .sources = {{"{,build}", NULL}},
        .signs = {"NAME=Buildroot", "ID=buildroot"},
        .usual_output = "output",
        .programs_at = "build/PACKAGE-VERSION",
        .kernel_at = "build/linux-VERSION",
        .how_to_keep = "set BR2_ENABLE_DEBUG, and keep the build that the board runs",
    },
    {
        .name = "Yocto",
        .outputs = "{,tmp*,build*/tmp*}",
        .marks = {"work/*/*/*/{rootfs,package,packages-split,image}"},
        .roots = "work/*/*/*/{rootfs,rootfs-dbg}",
        .packages = "{work/*/*/*/{package,packages-split,image,{build,linux-*-build}/vmlinux},"
                    "deploy/images/*/vmlinux*}",
        .sources = {{"work/*/*/*/{package,packages-split/*-{src,dbg}}", "/"},
                    {"work-shared/*/kernel-source", "/usr/src/kernel/"},
                    {"", NULL}},
        .signs = {"ID=poky", "cpe:/o:openembedded"},
        .usual_output = "tmp",
        .programs_at = "work/ARCH/RECIPE/VERSION/package",
        .kernel_at = "work/MACHINE/linux-*/VERSION/linux-*-build",
        .how_to_keep = "rm_work and the sstate cache leave none, so set IMAGE_GEN_DEBUGFS = \"1\", "
                       "and add the unpacked -dbg image to --symfs",
    },
    {
        .name = "OpenWrt",
        .outputs = "",
        .marks = {"{build_dir,staging_dir}/target-*"},
        .roots = "{staging_dir/target-*/root-*,build_dir/target-*/root-*,staging_dir/target-*,"
                 "staging_dir/toolchain-*}",
        .packages = "{build_dir/target-*/*,staging_dir/toolchain-*/lib}",
        .sources = {{"{,build_dir/target-*,build_dir/target-*/linux-*,build_dir/toolchain-*}",
                     NULL}},
        .signs = {"OPENWRT_", "openwrt"},
        .usual_output = ".",
        .programs_at = "build_dir/target-*/PACKAGE-VERSION",
        .kernel_at = "build_dir/target-*/linux-*/linux-VERSION",
        .how_to_keep = "set CONFIG_DEBUG, unset CONFIG_AUTOREMOVE, and keep the build that the "
                       "board runs",
    },
    {0},
};

#!/bin/sh
# Small libraries for each CPU, with .eh_frame or .ARM.exidx, and with .debug_frame.
set -eu

for cpu in x86_64 i386 armv7 aarch64 mips powerpc riscv64; do
    cross=$(toolchains/describe "$cpu" CROSS)
    for tables in -fasynchronous-unwind-tables "-g1 -fno-asynchronous-unwind-tables -fno-unwind-tables"; do
        seed=$1/$cpu${tables%% *}
        # shellcheck disable=SC2086
        "${cross}gcc" -Os $tables -nostdlib -shared -fpic tests/programs/unwind/paths.c -o "$seed" \
            -Wl,-z,max-page-size=16,-z,norelro,-z,noseparate-code 2>/dev/null
        "${cross}objcopy" --strip-all --keep-section=.debug_frame "$seed"
    done
done

#!/bin/sh
# Compiled code for each instruction set, after the byte that chooses its CPU.
set -eu

out=$1

seed() {
    choice=$1 cross=$(toolchains/describe "$2" CROSS)
    shift 2
    "${cross}gcc" "$@" -nostdlib -shared -fpic tests/programs/unwind/paths.c -o "$out/library"
    "${cross}objcopy" -O binary --only-section=.text "$out/library" "$out/text"
    { printf '%b' "\\0$choice" && cat "$out/text"; } >"$out/$choice$(printf %s "$@")"
    rm "$out/library" "$out/text"
}

for level in -O0 -O2; do
    seed 0 armv7 $level -marm
    seed 0 armv7 $level -mthumb
    seed 0 armv5 $level -mthumb -march=armv5te
    seed 1 aarch64 $level
    seed 2 mips $level
    seed 2 mips $level -mips16
    seed 3 riscv64 $level
    seed 4 powerpc $level
    seed 5 x86_64 $level
    seed 6 i386 $level
done

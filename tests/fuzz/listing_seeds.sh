#!/bin/sh
# GNU's and LLVM's listings of a small program, for each CPU in the order of cpu_table.
set -eu

cpu=0
for prefix in aarch64-linux-gnu arm-linux-gnueabihf mips-linux-gnu powerpc-linux-gnu \
    riscv64-linux-gnu i686-linux-gnu x86_64-linux-gnu; do
    cpu=$((cpu + 1))
    "$prefix-gcc" -O2 -g tests/programs/split.c -o "$1/program"
    { printf '%b' "\\0$cpu"; "$prefix-objdump" -l --disassemble=main "$1/program"; } >"$1/gnu$cpu"
    { printf '%b' "\\0$cpu"; llvm-objdump -l --disassemble-symbols=main "$1/program"; } >"$1/llvm$cpu"
done
rm "$1/program"

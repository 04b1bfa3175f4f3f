#!/bin/sh
# Small libraries for each CPU: whole, compressed, with MiniDebugInfo, and without section headers.
set -eu

out=$1
small="-Os -g -nostdlib -shared -fpic -Wl,--build-id,-z,max-page-size=16,-z,norelro"

for cpu in x86_64 i386 armv7 aarch64 mips powerpc riscv64; do
    cross=$(toolchains/describe "$cpu" CROSS)
    # shellcheck disable=SC2086
    "${cross}gcc" $small -Wl,-z,noseparate-code tests/programs/symbols/app.c -o "$out/$cpu" 2>/dev/null
    "${cross}strip" "$out/$cpu" -o "$out/$cpu-bare"
    case $cpu in
    *64) at=40 ;;
    *) at=32 ;;
    esac
    dd if=/dev/zero of="$out/$cpu-bare" bs=1 seek=$at count=4 conv=notrunc status=none
done

# shellcheck disable=SC2086
g++ $small -Wl,-z,noseparate-code tests/programs/symbols/inlined.cc -o "$out/inlined" 2>/dev/null
gcc -Os -g -c tests/programs/symbols/kernel.c -o "$out/module"
for format in zlib zlib-gnu zstd; do
    objcopy --compress-debug-sections=$format "$out/inlined" "$out/$format"
done
objcopy --only-keep-debug "$out/x86_64" "$out/debug"
xz --keep "$out/debug"
objcopy --strip-all --add-section .gnu_debugdata="$out/debug.xz" \
    --add-gnu-debuglink="$out/debug" "$out/x86_64" "$out/mini"

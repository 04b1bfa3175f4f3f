# 32-bit big-endian PowerPC. musl's long double is 64 bits wide there.
TRIPLET=powerpc-linux-gnu
CPU_FLAGS=(-mlong-double-64)
QEMU_USER=qemu-ppc

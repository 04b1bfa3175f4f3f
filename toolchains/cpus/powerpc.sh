# 32-bit big-endian PowerPC. musl's long double is 64 bits wide there.
TRIPLET=powerpc-linux-gnu
CPU_FLAGS=(-mlong-double-64)
# An e500 lacks the usual FPU. Without registers that a callee must save, printf() touches it only
# for a floating-point number, and the agent prints none.
LIBRARY_FLAGS=(-ffixed-fr{14..31})
QEMU_USER=qemu-ppc

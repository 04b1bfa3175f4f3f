# ARMv5TE and later, without an FPU. Debian's armel libgcc is soft-float.
TRIPLET=arm-linux-gnueabi
CPU_FLAGS=(-march=armv5te -marm -mfloat-abi=soft)
DEBIAN_ARCH=armel
QEMU_USER="qemu-arm -cpu arm926"

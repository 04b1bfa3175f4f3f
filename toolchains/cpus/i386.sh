# 32-bit x86, from the Pentium Pro on.
TRIPLET=i686-linux-gnu
DEBIAN_ARCH=i386
QEMU_USER=qemu-i386

# 64-bit x86.
TRIPLET=x86_64-linux-gnu
DEBIAN_ARCH=amd64
QEMU_USER=qemu-x86_64

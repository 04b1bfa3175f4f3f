# Big-endian MIPS32 without an FPU. Debian's libgcc needs one, so runtime/ stands in for it.
TRIPLET=mips-linux-gnu
CPU_FLAGS=(-march=mips32 -msoft-float -mno-shared -mplt)
OWN_RUNTIME=yes
# musl's assembly wants its own address in t9. Marked as PIC, it gets that from a stub.
MUSL_AS_FLAGS="-fpic -mshared"
QEMU_USER=qemu-mips

KERNEL_ARCH=mips
KERNEL_IMAGE=vmlinux
QEMU=(qemu-system-mips -M malta -cpu 24Kc)
QEMU_PACKAGE=qemu-system-mips
VIRTIO_BUS=pci
CONSOLE=ttyS0
SERIAL=ttyS1
SERIAL_DEVICE=(-serial chardev:line)

# 64-bit ARM. The board has a PMU that samples cycles, and runs armv7 programs too.
TRIPLET=aarch64-linux-gnu
CPU_FLAGS=(-mno-outline-atomics)
DEBIAN_ARCH=arm64
QEMU_USER=qemu-aarch64

KERNEL_ARCH=arm64
KERNEL_IMAGE=arch/arm64/boot/Image
QEMU=(qemu-system-aarch64 -M virt -cpu cortex-a53 -smp 2)
QEMU_PACKAGE=qemu-system-arm
VIRTIO_BUS=device
CONSOLE=ttyAMA0
SERIAL=ttyS0
SERIAL_DEVICE=(-device "pci-serial,chardev=line")

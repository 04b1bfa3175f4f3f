# 64-bit ARM. The board runs Debian's own kernel, samples cycles, and runs armv7 programs too.
TRIPLET=aarch64-linux-gnu
CPU_FLAGS=(-mno-outline-atomics)
DEBIAN_ARCH=arm64
QEMU_USER=qemu-aarch64

KERNEL_PACKAGE=linux-image-arm64
KERNEL_MODULES=(virtio virtio_ring virtio_mmio virtio_console failover net_failover virtio_net)
QEMU=(qemu-system-aarch64 -M virt -cpu cortex-a53 -smp 2)
QEMU_PACKAGE=qemu-system-arm
VIRTIO_BUS=device
CONSOLE=ttyAMA0
SERIAL=ttyS0
SERIAL_DEVICE=(-device "pci-serial,chardev=line")

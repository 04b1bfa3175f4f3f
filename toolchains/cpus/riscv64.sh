# RV64GC. The board runs Debian's own kernel, whose PMU counts but cannot sample.
TRIPLET=riscv64-linux-gnu
DEBIAN_ARCH=riscv64
QEMU_USER=qemu-riscv64

KERNEL_PACKAGE=linux-image-riscv64
KERNEL_MODULES=(virtio_mmio failover net_failover virtio_net)
# With QEMU 7.2's own firmware and a busy desk, a few boots in a hundred hang as the second CPU starts.
FIRMWARE_PACKAGE=opensbi
FIRMWARE=usr/lib/riscv64-linux-gnu/opensbi/generic/fw_dynamic.bin
QEMU=(qemu-system-riscv64 -M virt -smp 2)
QEMU_PACKAGE=qemu-system-misc
VIRTIO_BUS=device
CONSOLE=ttyS0
SERIAL=ttyS1
SERIAL_DEVICE=(-device "pci-serial,chardev=line")

# RV64GC.
TRIPLET=riscv64-linux-gnu
QEMU_USER=qemu-riscv64

KERNEL_ARCH=riscv
KERNEL_IMAGE=arch/riscv/boot/Image
QEMU=(qemu-system-riscv64 -M virt -smp 2)
QEMU_PACKAGE=qemu-system-misc
VIRTIO_BUS=device
# The PCI port is found first.
CONSOLE=ttyS1
SERIAL=ttyS0
SERIAL_DEVICE=(-device "pci-serial,chardev=line")

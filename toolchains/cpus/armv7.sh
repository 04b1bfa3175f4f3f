# ARMv7-A with VFP, as Thumb-2. The board runs Debian's own kernel, which has tracepoints.
TRIPLET=arm-linux-gnueabihf
CPU_FLAGS=(-mthumb)
DEBIAN_ARCH=armhf
QEMU_USER=qemu-arm

KERNEL_PACKAGE=linux-image-armmp
KERNEL_MODULES=(virtio virtio_ring virtio_mmio virtio_console failover net_failover virtio_net)
# The kernel without perf events is built here.
KERNEL_ARCH=arm
KERNEL_IMAGE=arch/arm/boot/zImage
QEMU=(qemu-system-arm -M "virt,highmem=off" -cpu cortex-a15 -smp 2)
QEMU_PACKAGE=qemu-system-arm
VIRTIO_BUS=device
CONSOLE=ttyAMA0
SERIAL=ttyS0
SERIAL_DEVICE=(-device "pci-serial,chardev=line")

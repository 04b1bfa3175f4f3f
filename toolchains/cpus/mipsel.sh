# Little-endian MIPS32 without an FPU. It needs no libgcc, so the big-endian compiler serves.
TRIPLET=mips-linux-gnu
CPU_FLAGS=(-EL -march=mips32 -msoft-float -mno-shared -mplt)
OWN_RUNTIME=yes
QEMU_USER=qemu-mipsel

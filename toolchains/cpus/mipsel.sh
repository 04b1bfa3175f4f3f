# Little-endian MIPS32 without an FPU. It needs no libgcc, so the big-endian compiler serves.
TRIPLET=mips-linux-gnu
CPU_FLAGS=(-EL -march=mips32 -msoft-float -mno-shared -mplt)
OWN_RUNTIME=yes
# musl's assembly wants its own address in t9. Marked as PIC, it gets that from a stub.
MUSL_AS_FLAGS="-fpic -mshared"
QEMU_USER=qemu-mipsel

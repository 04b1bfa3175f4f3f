/* What only Thumb-1 code has: a switch that calls a helper, and an epilogue that CFI leaves out. */
static volatile unsigned sink;

void lingers(unsigned rounds);

/* As GCC describes a function, with a loop to hold the samples in the epilogue. */
__asm__(".cfi_sections .debug_frame\n"
        ".text\n.syntax unified\n.thumb_func\n.type lingers, %function\n"
        "lingers: .cfi_startproc\n"
        "push {r4, lr}\n"
        ".cfi_def_cfa_offset 8\n.cfi_offset 4, -8\n.cfi_offset 14, -4\n"
        "sub sp, #8\n"
        ".cfi_def_cfa_offset 16\n"
        "add sp, #8\n"
        "1: subs r0, #1\nbne 1b\n"
        "pop {r4, pc}\n"
        ".cfi_endproc\n.size lingers, . - lingers\n");

__attribute__((noipa)) void chooses(unsigned choice)
{
    switch (choice % 8) {
    case 0:
        sink++;
        break;
    case 1:
        sink ^= 77;
        break;
    case 2:
        sink <<= 1;
        break;
    case 3:
        sink = 9;
        break;
    case 4:
        sink -= choice;
        break;
    }
}

__attribute__((noipa)) void work(void)
{
    for (unsigned i = 0; i < 3000000; i++)
        chooses(i);
    lingers(50000000);
    sink++;
}

int main(void)
{
    work();
    return 0;
}

/* A library with 20 MB of code, none of which runs. */
__asm__(".text\n"
        ".fill 5000000, 4, 0x12345678\n");

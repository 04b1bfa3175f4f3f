/* Stands in for vmlinux, and with -c for a module: code in several sections. */
#define IN(section_name) __attribute__((noipa, section(section_name), aligned(64)))

volatile unsigned sink;

#ifndef MODULE
__asm__(".text\n.globl _text, _stext\n_text:\n_stext: nop\n");
#endif
#ifdef KASLR
int kaslr_enabled;
#endif

IN(".text") void first_function(void)
{
    sink += 1; /* in first_function */
}

IN(".init.text") void early_function(void)
{
    sink += 2;
}

IN(".text.unlikely") void cold_function(void)
{
    sink += 3; /* in cold_function */
}

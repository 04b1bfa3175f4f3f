/* A MIPS system call takes its fifth argument on the stack. C libraries make room for that in
 * inline assembly, of which the compiler's CFI says nothing. */
#include <sys/syscall.h>

static volatile long sink;

__attribute__((noipa)) long settle(long result)
{
    return result < 0 ? -1 : result;
}

__attribute__((noipa)) long asks_kernel(void)
{
    register long number __asm__("$2") = SYS_getppid;

    __asm__ volatile("addiu $sp, $sp, -32\n\tsyscall\n\taddiu $sp, $sp, 32"
                     : "+r"(number)
                     :
                     : "$1", "$3", "$7", "$8", "$9", "$10", "$11", "$12", "$13", "$14", "$15",
                       "$24", "$25", "hi", "lo", "memory");
    return settle(number) + 1;
}

__attribute__((noipa)) void work(void)
{
    for (int i = 0; i < 400000; i++)
        sink += asks_kernel();
}

int main(void)
{
    work();
    return 0;
}

#include "target/sources/ptrace/set_id.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "target/say.h"
#include "target/sources/ptrace/system_calls.h"
#include "target/sources/ptrace/task_files.h"

enum { PATH_SIZE = 1024, PROC_PATH_SIZE = 32 };
enum { AUXV_PATH = 31 }; /* AT_EXECFN */

bool set_id_is_at_risk(void)
{
    static int user = -1;

    if (user == -1)
        user = (int)geteuid();
    return user != 0;
}

bool set_id_was_denied(int thread)
{
    char path[PROC_PATH_SIZE];
    struct stat status;

    say_into(path, sizeof path, "/proc/%d/exe", thread);
    return (stat(path, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID)) ||
           syscall(SYS_getxattr, path, "security.capability", NULL, 0) > 0;
}

/* The path of an exec may be a script's, or that of a descriptor which is closed by now. */
static bool leads_to_program(int thread, unsigned long address)
{
    char given[PATH_SIZE] = {0}, path[PATH_SIZE + PROC_PATH_SIZE];
    struct stat found, program;

    task_read_memory(thread, thread, address, given, sizeof given - 1);
    say_into(path, sizeof path, "/proc/%d/%s/%s", thread, *given == '/' ? "root" : "cwd", given);
    return stat(path, &found) == 0 &&
           stat(say_into(path, sizeof path, "/proc/%d/exe", thread), &program) == 0 &&
           found.st_dev == program.st_dev && found.st_ino == program.st_ino;
}

/* A new program's stack has the count of its arguments; then pointers to those and to its
 * environment, each list with a null at its end; and then the auxiliary vector's pairs. */
void set_id_execute_again(int thread, struct registers *registers)
{
    unsigned long word = registers_word_size(registers), sp = registers_sp(registers), key;
    unsigned long environment = sp + (registers_peek(thread, registers, sp) + 2) * word;
    unsigned long at = environment;

    while (registers_peek(thread, registers, at))
        at += word;
    for (at += word; (key = registers_peek(thread, registers, at)) != AUXV_PATH; at += 2 * word)
        if (!key)
            return;

    const struct system_call call = {
        .number = system_call_number(KIND_EXECUTE, registers->is_compat),
        .arguments = {registers_peek(thread, registers, at + word), sp + word, environment}};

    if (leads_to_program(thread, call.arguments[0]) &&
        registers_insert_call(thread, registers, &call))
        registers_write(thread, registers);
}

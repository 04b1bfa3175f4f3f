/* Each row of the table of CPUs is complete, and agrees with itself. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>

#include "host/base/memory.h"
#include "host/unwind/core/unwind_cpu.h"

static void uname_and_elf_lead_to_the_same_cpu(void **state)
{
    static const struct {
        const char *uname;
        unsigned elf;
    } cases[] = {
        {"armv7l", EM_ARM},         {"armv8l", EM_AARCH64}, {"arm64", EM_AARCH64},
        {"aarch64_be", EM_AARCH64}, {"mips64", EM_MIPS},    {"ppc", EM_PPC},
        {"ppc64le", EM_PPC64},      {"riscv32", EM_RISCV},  {"i586", EM_386},
        {"x86_64", EM_X86_64},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ptr_not_equal(cpu_from_uname(cases[i].uname), &cpu_unknown);
        assert_ptr_equal(cpu_from_uname(cases[i].uname), cpu_from_elf(cases[i].elf));
    }
    assert_ptr_equal(cpu_from_uname("s390x"), &cpu_unknown);
    assert_ptr_equal(cpu_from_elf(EM_NONE), &cpu_unknown);
}

static void every_row_has_the_texts_that_are_used_unchecked(void **state)
{
    (void)state;
    for (size_t i = 0; i < cpu_table_count; i++) {
        const struct cpu *cpu = cpu_table[i];

        assert_true(cpu->name && cpu->register_names);
        assert_true(cpu->objdump.package && cpu->objdump.program);
        assert_ptr_equal(cpu_from_elf(cpu->elf_machines[0]), cpu);
    }
}

static void every_unwinder_agrees_with_its_row(void **state)
{
    (void)state;
    for (size_t i = 0; i < cpu_table_count; i++) {
        const struct cpu *cpu = cpu_table[i];

        for (unsigned word_size = 4; word_size <= 8; word_size += 4) {
            const struct unwind_cpu *unwind = unwind_cpu_find(cpu, word_size);

            if (!unwind)
                continue;
            assert_true(unwind->decode && unwind->alignment && unwind->frame_pointers);
            assert_int_equal(unwind->from_perf(cpu->perf_sp), unwind->sp);
            assert_int_equal(unwind->has_mode_bit,
                             (word_size == 4 ? cpu_family(cpu) : cpu)->has_mode_bit);
            assert_int_equal(!unwind->kuser, !unwind->leave_kuser);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uname_and_elf_lead_to_the_same_cpu),
        cmocka_unit_test(every_row_has_the_texts_that_are_used_unchecked),
        cmocka_unit_test(every_unwinder_agrees_with_its_row),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

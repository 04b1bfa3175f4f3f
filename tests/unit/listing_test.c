/* What objdumps of several makes and ages print. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/annotation/listing.h"
#include "host/base/memory.h"

static struct annotation *parse(const char *cpu, const char *text)
{
    struct annotation *annotation = memory_alloc(1, sizeof *annotation);

    listing_parse(annotation, text, strlen(text),
                  &(struct listing_options){
                      .cpu = cpu_from_uname(cpu), .start = 0x400, .stop = 0x480, .name = "f"});
    return annotation;
}

static void every_dialect_gives_the_bytes_and_the_target(void **state)
{
    static const struct {
        const char *cpu;
        const char *text, *raw;
    } cases[] = {
        {"x86_64", "  420:\t75 e6                \tjne    408 <f+0x8>\n", "75 e6"},
        {"x86_64", "  420:\t75 e6  \tjne    0x408\r\n", "75 e6"},
        {"x86_64", "a:\tfile format elf64-x86-64\n 420: 75 e6   \tjne\t0x408 <f+0x8>", "75 e6"},
        {"x86_64", "a:\tfile format ELF64-x86-64\nf:\n 420:\t75 e6 \tjne\t-26 <f+0x8>", "75 e6"},
        {"x86_64", "a:\tfile format ELF64-x86-64\n 400:\t75 06 \tjne\t6 <f+0x8>", "75 06"},
        {"arm", " 420:\td1f2      \tbne.n\t408 <f+0x8>", "d1f2"},
        {"arm", " 420: f2 d1  \tbne\t0x408 <f+0x8>  @ imm = #-28", "f2 d1"},
        {"arm", " 420:\tf2 d1 \tbne\t#-28 <f+0x8>", "f2 d1"},
        {"mips", " 420:\t1466fff9 \tbne\tv1,a2,408 <g<int>(char)+0x8>", "1466fff9"},
        {"riscv", " 420:\tbnez\ta5,408 <f+0x8>", ""},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct annotation *annotation = parse(cases[i].cpu, cases[i].text);

        assert_int_equal(annotation->lines.count, 1);
        assert_string_equal(annotation->lines.items->raw, cases[i].raw);
        assert_int_equal(annotation->lines.items->flow, FLOW_JUMP);
        assert_true(annotation->lines.items->has_target);
        assert_int_equal(annotation->lines.items->target, 0x408);
        annotation_destroy(annotation);
    }
}

static void jumps_calls_and_returns_are_told_apart(void **state)
{
    static const struct {
        const char *cpu;
        const char *by_flow[4]; /* Instructions, with ';' between them. */
    } cases[] = {
        {"arm",
         {"bic r0;bfi r0;bkpt 0;pop {r4}", "bls.n 1;blt 1;b.w 1;cbz r0;bx r3", "bl 1;bllt 1;blx r3",
          "bx lr;bxeq lr;pop {r4, pc};ldmia.w sp!, {r4, pc}"}},
        {"aarch64",
         {"brk #1;bic x0;bti c", "b 1;b.lt 1;tbnz w0;br x1", "bl 1;blr x1", "ret;retaa"}},
        {"mips",
         {"break 7;nop", "b 1;beqz v0;bltzl v0;jr t9;bc1t 1", "jal 1;jalr t9;bal 1;bgezal v0",
          "jr ra;jr $ra"}},
        {"powerpc", {"addi r1", "b 1;bdnz+ 1;ble 1;bctr", "bl 1;bctrl", "blr;beqlr"}},
        {"riscv", {"bset a0", "j 1;bgeu a0;beqz a0;jr a5", "jal 1;jalr a5", "ret"}},
        {"x86_64",
         {"mov %eax", "jmp 1;notrack jmp *%rax;loop 1", "callq 1;call *%rax", "repz ret;retq"}},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases) * 4; i++) {
        char *list = memory_strdup(cases[i / 4].by_flow[i % 4]);

        for (char *rest = list; rest;) {
            char *text = memory_printf(" 400:\t00 \t%s", strsep(&rest, ";"));
            struct annotation *annotation = parse(cases[i / 4].cpu, text);

            if (annotation->lines.items->flow != i % 4)
                fail_msg("%s has flow %d", text, annotation->lines.items->flow);
            annotation_destroy(annotation);
            free(text);
        }
        free(list);
    }
}

static void only_rising_addresses_in_the_range_count(void **state)
{
    struct annotation *annotation = parse("x86_64", " 3ff:\t90\tnop\n"
                                                    "/src/a.c:7 (discriminator 2)\n"
                                                    " 402:\t90\tnop\x1b[2J\n"
                                                    "\t...\n"
                                                    " 401:\t90\tforged\n"
                                                    "; /src/b.c:9\n"
                                                    " 47f:\tc3\tret\n"
                                                    " 480:\t90\tnop\n");
    const struct annotation_line *lines = annotation->lines.items;

    (void)state;
    assert_int_equal(annotation->lines.count, 2);
    assert_string_equal(lines[0].text, "nop?[2J");
    assert_string_equal(lines[0].file, "/src/a.c");
    assert_int_equal(lines[0].line, 7);
    assert_string_equal(lines[1].file, "/src/b.c");
    assert_int_equal(lines[1].address, 0x47f);
    annotation_destroy(annotation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dialect_gives_the_bytes_and_the_target),
        cmocka_unit_test(jumps_calls_and_returns_are_told_apart),
        cmocka_unit_test(only_rising_addresses_in_the_range_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

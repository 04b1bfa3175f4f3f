#include "host/cli/annotate_options.h"

#define AT(member) offsetof(struct annotate_options, member)

const struct annotate_options annotate_defaults = {.source = true};

const struct option_spec annotate_specs[] = {
    {0, OPTION_TEXT, AT(objdump), "objdump", "PATH",
     "the toolchain's objdump (default: one on PATH for the file's CPU)"},
    {'M', OPTION_TEXT, AT(style), "disassembler-style", "STYLE",
     "passed to objdump's -M, such as intel"},
    {0, OPTION_FLAG, AT(source), "source", NULL, "interleave source (default; see --no-source)"},
    {0, OPTION_TEXT, AT(prefix), "prefix", "DIR", "look for source files under this folder"},
    {0, OPTION_NUMBER, AT(prefix_strip), "prefix-strip", "N",
     "first drop N leading folders from their paths"},
    {0, OPTION_FLAG, AT(asm_raw), "asm-raw", NULL, "show the bytes of each instruction"},
    {'l', OPTION_FLAG, AT(print_line), "print-line", NULL, "sum a function by source line"},
    {0, OPTION_FLAG, AT(skip_missing), "skip-missing", NULL,
     "go on past functions that can't be annotated"},
    {0},
};

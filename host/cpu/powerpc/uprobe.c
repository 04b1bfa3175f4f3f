/* After arch/powerpc/kernel/uprobes.c of Linux, which emulates branches and steps the rest. */
#include "host/cpu/powerpc/powerpc.h"
#include "host/unwind/code_analysis/uprobe_rules.h"

const struct uprobe_rules powerpc_uprobes = {0};

#include "host/cpu/arm/arm.h"

#include <elf.h>

#include "shared/perf_abi.h"
#include "shared/register_names.h"

/* After a mnemonic: a condition, and Thumb's "narrow" or "wide". */
#define SUFFIXES "(eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(\\.[nw])?"

/* LLVM decodes only what the attributes allow, so these allow all. They are pairs of an EABI tag
 * and its value: CPU_arch v8, CPU_arch_profile A, ARM_ISA_use, THUMB_ISA_use Thumb-2, FP_arch v8,
 * Advanced_SIMD_arch v8 and DIV_use. */
static const uint8_t tags[] = {6, 14, 7, 'A', 8, 1, 9, 2, 10, 7, 12, 3, 44, 2};
static const struct cpu_attributes attributes = {
    .section_name = ".ARM.attributes",
    .section_type = SHT_ARM_ATTRIBUTES,
    .vendor = "aeabi",
    .tags = tags,
    .tags_size = sizeof tags,
};

/* A 64-bit kernel may call itself ARM, but only it has registers beyond the first 16. */
const struct cpu *arm_from_register_mask(uint64_t mask)
{
    return mask >> ARM_REGISTERS ? cpu_from_elf(EM_AARCH64) : &cpu_arm;
}

const struct cpu cpu_arm = {
    .name = "ARM",
    .unames = {"arm*"},
    .agents = {{"armv7", "armv[7-9]*", .needs_fpu = true},
               {"armv5", "armv[5-9]*", .needs_fpu = false}},
    .elf_machines = {EM_ARM},
    .has_mode_bit = true,
    .mapping_symbols = "at",
    .little_endian_code_flag = EF_ARM_BE8,
    .plt = &arm_plt,
    .uprobes = &arm_uprobes,
    .register_names = ARM_REGISTER_NAMES,
    .perf_sp = PERF_REG_ARM_SP,
    .records_mode_bit = true,
    .stack_copies_since = {3, 13},
    .kuser = &arm_kuser,
    .from_register_mask = arm_from_register_mask,
    .is_fpu_trap = arm_is_fpu_trap,
    .unwind32 = &arm_unwind,
    .advice.mode_bit_frames = "Thumb code has no frames that the kernel can walk",
    .advice.unwalkable_frames =
        "the ARM kernel follows only APCS frames, not GCC's ARM frames or Thumb code",
    .advice.frame_flags = "-marm -mapcs-frame",
    .objdump.package = "binutils-arm-linux-gnueabihf",
    .objdump.program = "arm?(eb|v*)-?(*-)objdump",
    .objdump.jumps = "^(bx?" SUFFIXES "|cbn?z|tb[bh]) ",
    .objdump.calls = "^blx?" SUFFIXES " ",
    .objdump.returns = "^(bx" SUFFIXES " +lr|(pop|ldm)[a-z.]* .*pc[}]|ldr(\\.w)? +pc, .sp)",
    .objdump.attributes = &attributes,
};

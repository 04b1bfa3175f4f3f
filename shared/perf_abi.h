/* The kernel's ABI for perf events, as far as either program uses it, under the kernel's own names.
 * It takes the place of <linux/perf_event.h>, so that what we can ask of a board doesn't depend on
 * the age of the SDK that built us. perf_event_open(2) says what each name means. */
#pragma once

#include <stdint.h>
#include <sys/ioctl.h>

/* The same type on every CPU, as the kernel's __u64 is. */
typedef unsigned long long kernel_u64;

/* perf_event_attr.type */
enum {
    PERF_TYPE_HARDWARE,
    PERF_TYPE_SOFTWARE,
    PERF_TYPE_TRACEPOINT,
    PERF_TYPE_HW_CACHE,
    PERF_TYPE_RAW,
    PERF_TYPE_BREAKPOINT,
};

/* perf_event_attr.config, for PERF_TYPE_HARDWARE */
enum {
    PERF_COUNT_HW_CPU_CYCLES = 0,
    PERF_COUNT_HW_INSTRUCTIONS = 1,
    PERF_COUNT_HW_CACHE_REFERENCES = 2,
    PERF_COUNT_HW_CACHE_MISSES = 3,
    PERF_COUNT_HW_BRANCH_INSTRUCTIONS = 4,
    PERF_COUNT_HW_BRANCH_MISSES = 5,
    PERF_COUNT_HW_REF_CPU_CYCLES = 9,
};

/* perf_event_attr.config, for PERF_TYPE_SOFTWARE */
enum {
    PERF_COUNT_SW_CPU_CLOCK = 0,
    PERF_COUNT_SW_TASK_CLOCK = 1,
    PERF_COUNT_SW_PAGE_FAULTS = 2,
    PERF_COUNT_SW_CONTEXT_SWITCHES = 3,
    PERF_COUNT_SW_CPU_MIGRATIONS = 4,
    PERF_COUNT_SW_PAGE_FAULTS_MIN = 5,
    PERF_COUNT_SW_PAGE_FAULTS_MAJ = 6,
    PERF_COUNT_SW_DUMMY = 9,
    PERF_COUNT_SW_BPF_OUTPUT = 10,
};

/* perf_event_attr.sample_type */
enum {
    PERF_SAMPLE_IP = 1 << 0,
    PERF_SAMPLE_TID = 1 << 1,
    PERF_SAMPLE_TIME = 1 << 2,
    PERF_SAMPLE_ADDR = 1 << 3,
    PERF_SAMPLE_READ = 1 << 4,
    PERF_SAMPLE_CALLCHAIN = 1 << 5,
    PERF_SAMPLE_ID = 1 << 6,
    PERF_SAMPLE_CPU = 1 << 7,
    PERF_SAMPLE_PERIOD = 1 << 8,
    PERF_SAMPLE_STREAM_ID = 1 << 9,
    PERF_SAMPLE_RAW = 1 << 10,
    PERF_SAMPLE_BRANCH_STACK = 1 << 11,
    PERF_SAMPLE_REGS_USER = 1 << 12,
    PERF_SAMPLE_STACK_USER = 1 << 13,
    PERF_SAMPLE_WEIGHT = 1 << 14,
    PERF_SAMPLE_DATA_SRC = 1 << 15,
    PERF_SAMPLE_IDENTIFIER = 1 << 16,
    PERF_SAMPLE_TRANSACTION = 1 << 17,
    PERF_SAMPLE_REGS_INTR = 1 << 18,
    PERF_SAMPLE_PHYS_ADDR = 1 << 19,
    PERF_SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

/* perf_event_attr.branch_sample_type */
enum { PERF_SAMPLE_BRANCH_HW_INDEX = 1 << 17, PERF_SAMPLE_BRANCH_COUNTERS = 1 << 19 };

/* perf_event_attr.read_format */
enum {
    PERF_FORMAT_TOTAL_TIME_ENABLED = 1 << 0,
    PERF_FORMAT_TOTAL_TIME_RUNNING = 1 << 1,
    PERF_FORMAT_ID = 1 << 2,
    PERF_FORMAT_GROUP = 1 << 3,
    PERF_FORMAT_LOST = 1 << 4,
};

/* perf_event_attr.size, in Linux 2.6.31, 4.1 and 5.13 */
enum { PERF_ATTR_SIZE_VER0 = 64, PERF_ATTR_SIZE_VER5 = 112, PERF_ATTR_SIZE_VER7 = 128 };

/* An older kernel accepts it as long as the fields that it doesn't know are zero. */
struct perf_event_attr {
    uint32_t type, size;
    kernel_u64 config;
    union {
        kernel_u64 sample_period, sample_freq;
    };
    kernel_u64 sample_type, read_format;

    kernel_u64 disabled : 1, inherit : 1, pinned : 1, exclusive : 1;
    kernel_u64 exclude_user : 1, exclude_kernel : 1, exclude_hv : 1, exclude_idle : 1;
    kernel_u64 mmap : 1, comm : 1, freq : 1, inherit_stat : 1, enable_on_exec : 1, task : 1;
    kernel_u64 watermark : 1, precise_ip : 2, mmap_data : 1, sample_id_all : 1;
    kernel_u64 exclude_host : 1, exclude_guest : 1;
    kernel_u64 exclude_callchain_kernel : 1, exclude_callchain_user : 1;
    kernel_u64 mmap2 : 1, comm_exec : 1, use_clockid : 1, context_switch : 1, write_backward : 1;
    kernel_u64 namespaces : 1, ksymbol : 1, bpf_event : 1, aux_output : 1, cgroup : 1;
    kernel_u64 text_poke : 1, build_id : 1, inherit_thread : 1, remove_on_exec : 1, sigtrap : 1;
    kernel_u64 reserved_flags : 26;

    union {
        uint32_t wakeup_events, wakeup_watermark;
    };
    uint32_t bp_type;
    union {
        kernel_u64 config1, bp_addr;
    };
    union {
        kernel_u64 config2, bp_len;
    };
    kernel_u64 branch_sample_type, sample_regs_user;
    uint32_t sample_stack_user;
    int32_t clockid;
    kernel_u64 sample_regs_intr;
    uint32_t aux_watermark;
    uint16_t sample_max_stack, reserved_2;
    uint32_t aux_sample_size, reserved_3;
    kernel_u64 sig_data;
};

_Static_assert(sizeof(struct perf_event_attr) == PERF_ATTR_SIZE_VER7, "the kernel's layout");

#define PERF_EVENT_IOC_ENABLE _IO('$', 0)
#define PERF_EVENT_IOC_DISABLE _IO('$', 1)
#define PERF_EVENT_IOC_PERIOD _IOW('$', 4, uint64_t)
#define PERF_EVENT_IOC_SET_OUTPUT _IO('$', 5)
#define PERF_EVENT_IOC_SET_FILTER _IOW('$', 6, char *)

/* The first page of a ring. Its first kibibyte is for programs that read their own counters. */
struct perf_event_mmap_page {
    uint8_t self_monitoring[1024];
    kernel_u64 data_head, data_tail;
};

struct perf_event_header {
    uint32_t type;
    uint16_t misc, size;
};

/* perf_event_header.type */
enum {
    PERF_RECORD_MMAP = 1,
    PERF_RECORD_LOST = 2,
    PERF_RECORD_COMM = 3,
    PERF_RECORD_EXIT = 4,
    PERF_RECORD_THROTTLE = 5,
    PERF_RECORD_UNTHROTTLE = 6,
    PERF_RECORD_FORK = 7,
    PERF_RECORD_READ = 8,
    PERF_RECORD_SAMPLE = 9,
    PERF_RECORD_MMAP2 = 10,
    PERF_RECORD_LOST_SAMPLES = 13,
    PERF_RECORD_SWITCH = 14,
    PERF_RECORD_SWITCH_CPU_WIDE = 15,
    PERF_RECORD_KSYMBOL = 17,
};

/* perf_event_header.misc. What bits 13 and 14 mean depends on the record's type. */
enum {
    PERF_RECORD_MISC_CPUMODE_UNKNOWN = 0,
    PERF_RECORD_MISC_KERNEL = 1,
    PERF_RECORD_MISC_USER = 2,
    PERF_RECORD_MISC_GUEST_KERNEL = 4,
    PERF_RECORD_MISC_GUEST_USER = 5,
    PERF_RECORD_MISC_CPUMODE_MASK = 7,
    PERF_RECORD_MISC_MMAP_DATA = 1 << 13,
    PERF_RECORD_MISC_COMM_EXEC = 1 << 13,
    PERF_RECORD_MISC_FORK_EXEC = 1 << 13,
    PERF_RECORD_MISC_SWITCH_OUT = 1 << 13,
    PERF_RECORD_MISC_SWITCH_OUT_PREEMPT = 1 << 14,
    PERF_RECORD_MISC_MMAP_BUILD_ID = 1 << 14,
    PERF_RECORD_MISC_EXT_RESERVED = 1 << 15,
};

enum { PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER = 1 };

/* Markers in a call chain. Every value from PERF_CONTEXT_MAX up is one. */
#define PERF_CONTEXT_KERNEL ((uint64_t)-128)
#define PERF_CONTEXT_USER ((uint64_t)-512)
#define PERF_CONTEXT_GUEST_KERNEL ((uint64_t)-2176)
#define PERF_CONTEXT_MAX ((uint64_t)-4095)

/* The word that precedes a sample's registers. */
enum { PERF_SAMPLE_REGS_ABI_NONE, PERF_SAMPLE_REGS_ABI_32, PERF_SAMPLE_REGS_ABI_64 };

/* Bits of perf_event_attr.sample_regs_user, from each CPU's <asm/perf_regs.h>. */
enum {
    PERF_REG_ARM_SP = 13,
    PERF_REG_ARM_PC = 15,
    PERF_REG_ARM64_LR = 30,
    PERF_REG_ARM64_SP = 31,
    PERF_REG_ARM64_PC = 32,
    PERF_REG_MIPS_PC = 0,
    PERF_REG_MIPS_R29 = 29,
    PERF_REG_POWERPC_R1 = 1,
    PERF_REG_POWERPC_NIP = 32,
    PERF_REG_POWERPC_LINK = 36,
    PERF_REG_RISCV_PC = 0,
    PERF_REG_RISCV_SP = 2,
    PERF_REG_X86_BP = 6,
    PERF_REG_X86_SP = 7,
    PERF_REG_X86_IP = 8,
    PERF_REG_X86_R8 = 16,
};

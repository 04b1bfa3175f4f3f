#include "target/sources/ptrace/output.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "target/files.h"
#include "target/metadata/synthesize.h"
#include "target/sources/ptrace/queue.h"
#include "target/sources/session.h"

/* All of a sample but its stack, or all of a mapping's record but its name. */
enum { FIXED_PARTS_MAX = 512 };

static const struct perf_event_attr *const attr = &session.events.items[TRACER_TIMER].attr;

uint64_t output_time(void)
{
    struct timespec time;

    clock_gettime(attr->clockid, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* A record's size has 16 bits. */
static uint32_t largest_stack(void)
{
    return MIN(attr->sample_stack_user, 0x10000 - FIXED_PARTS_MAX);
}

uint32_t output_largest_record(void)
{
    return FIXED_PARTS_MAX + MAX(largest_stack(), READER_SIZE);
}

/* These fields follow a sample's address, and end every other record. */
static uint64_t *put_identity(uint64_t *word, const struct traced_thread *thread, unsigned event)
{
    const int32_t task[] = {thread->process->id, thread->id};
    const uint32_t cpu[] = {thread->stat.cpu, 0};

    memcpy(word++, task, sizeof task);
    *word++ = output_time();
    if (attr->sample_type & PERF_SAMPLE_ID)
        *word++ = event + 1;
    if (attr->sample_type & PERF_SAMPLE_CPU)
        memcpy(word++, cpu, sizeof cpu);
    return word;
}

static void set_header(uint32_t type, unsigned misc, const uint64_t *end)
{
    struct perf_event_header *header = queue_next();

    *header = (struct perf_event_header){type, (uint16_t)misc,
                                         (uint16_t)((const char *)end - (char *)header)};
}

/* Unlike the kernel's, the record has no more room than the copy takes. */
static uint64_t *put_stack(uint64_t *word, const struct traced_thread *thread, unsigned long sp,
                           uint32_t limit)
{
    uint32_t words = task_read_memory(thread->process->id, thread->id, sp, word + 1,
                                      MIN(limit, largest_stack())) /
                     sizeof *word;

    *word++ = words * sizeof *word;
    if (!words)
        return word;
    word += words;
    *word++ = words * sizeof *word;
    return word;
}

void output_draft_sample(const struct traced_thread *thread, const struct sample_request *request)
{
    static const uint8_t modes[] = {[PLACE_PROGRAM] = PERF_RECORD_MISC_USER,
                                    [PLACE_KERNEL] = PERF_RECORD_MISC_KERNEL,
                                    [PLACE_UNKNOWN] = PERF_RECORD_MISC_CPUMODE_UNKNOWN};
    const struct registers *registers = request->registers;
    uint64_t *word = (uint64_t *)queue_next() + 1;

    *word++ = request->place == PLACE_PROGRAM  ? registers_pc(registers)
              : request->place == PLACE_KERNEL ? KERNEL_TIME_ADDRESS
                                               : UNKNOWN_WEIGHT_ADDRESS;
    word = put_identity(word, thread, request->event);
    *word++ = request->period;
    if (attr->sample_stack_user) {
        *word++ = request->place == PLACE_KERNEL ? 2 : 0; /* The length of the call chain. */
        if (request->place == PLACE_KERNEL) {
            *word++ = PERF_CONTEXT_KERNEL;
            *word++ = KERNEL_TIME_ADDRESS;
        }
        if (registers) {
            word = put_stack(registers_put(registers, word), thread, registers_sp(registers),
                             request->stack_limit);
        } else {
            *word++ = PERF_SAMPLE_REGS_ABI_NONE;
            *word++ = 0;
        }
    }
    set_header(PERF_RECORD_SAMPLE, modes[request->place] | request->flags, word);
}

/* `fixed` starts with a header, and its size is a multiple of 8. `name` may be NULL. */
static void output(const struct traced_thread *thread, const void *fixed, size_t size,
                   const char *name)
{
    const struct perf_event_header *header = fixed;
    uint64_t *word = mempcpy(queue_next(), fixed, size);

    if (name) {
        size_t length = strlen(name);

        word[length / sizeof *word] = 0;
        memcpy(word, name, length);
        word += length / sizeof *word + 1;
    }
    set_header(header->type, header->misc, put_identity(word, thread, TRACER_TIMER));
    queue_commit();
    if (header->type != PERF_RECORD_SWITCH)
        queue->after_last_task_record = queue->head;
}

void output_task(const struct traced_thread *thread, uint32_t type, int parent)
{
    const struct {
        struct task_record task;
        uint64_t time;
    } record = {{{type, 0, 0},
                 (uint32_t)thread->process->id,
                 (uint32_t)parent,
                 (uint32_t)thread->id,
                 (uint32_t)parent},
                output_time()};

    output(thread, &record, sizeof record, NULL);
}

void output_name(const struct traced_thread *thread, bool is_exec)
{
    const struct {
        struct perf_event_header header;
        int32_t process, thread;
    } record = {{PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0, 0},
                thread->process->id,
                thread->id};

    output(thread, &record, sizeof record, thread->stat.name);
}

/* The agent has to find the file while the process lives. */
void output_mapping(const struct traced_thread *thread, const struct mapping_record *mapping,
                    const char *name)
{
    output(thread, mapping, sizeof *mapping, name);
    tracer.wakes_agent = true;
}

void output_account(const struct traced_thread *thread, enum thread_time_kind kind,
                    enum run_state state, uint64_t nanoseconds)
{
    const struct {
        struct perf_event_header header;
        struct thread_time time;
    } record = {{PERF_RECORD_SWITCH, 0, 0}, {nanoseconds, state, kind}};

    output(thread, &record, sizeof record, NULL);
}

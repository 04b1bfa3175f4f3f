/* The entries of the parts that MINIMAL=1 leaves out. Their options are refused, so each
 * does what the real one does when it isn't asked for, and the linker drops the calls. */
#include <arpa/inet.h>
#include <limits.h>

#include "shared/link/host_names.h"
#include "target/commands/sampler_choice.h"
#include "target/control.h"
#include "target/events/uprobes.h"
#include "target/link/sender.h"
#include "target/metadata/held_tasks.h"
#include "target/metadata/jit_maps.h"
#include "target/metadata/moved_text.h"
#include "target/sources/perf/interrupt_registers.h"
#include "target/sources/perf/kernel_code.h"
#include "target/sources/perf/kmem.h"
#include "target/sources/perf/off_cpu/off_cpu.h"
#include "target/sources/perf/sched/sched.h"
#include "target/sources/perf/sched_events.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* Without a resolver, a host goes by its address. */
bool host_name_look_up(const char *host, int family, void *address)
{
    return inet_pton(family, host, address) == 1;
}

void off_cpu_prepare(const struct counters *counters, struct rings *rings)
{
}

void off_cpu_start(void)
{
}

bool off_cpu_take_sample(const struct ring *ring, const struct sample_start *sample, unsigned event,
                         uint64_t period)
{
    return false;
}

bool off_cpu_take_record(const struct ring *ring, const struct perf_event_header *record)
{
    return false;
}

void off_cpu_before_drain(void)
{
}

int off_cpu_after_drain(void)
{
    return INT_MAX;
}

bool off_cpu_finish(void)
{
    return true;
}

void sched_prepare(const struct counters *counters)
{
}

const struct perf_event_header *sched_expand(const struct ring *ring,
                                             const struct perf_event_header *record)
{
    return record;
}

bool sched_take_sample(const struct ring *ring, const struct sample_start *sample, unsigned event)
{
    return false;
}

bool sched_take_record(const struct ring *ring, const struct perf_event_header *record)
{
    return false;
}

void sched_after_drain(void)
{
}

bool sched_events_add(struct event_list *events)
{
    return false;
}

bool sched_events_need_records(const struct event_list *events)
{
    return false;
}

bool kmem_add_events(struct event_list *events)
{
    return false;
}

uint64_t interrupt_registers_parse(const char *list)
{
    return 0;
}

bool uprobes_add_events(struct event_list *events, const struct option_list *specs)
{
    return true;
}

void uprobes_remove(void)
{
}

void jit_maps_init(const struct perf_event_attr *attr)
{
}

void jit_maps_note_mapping(const struct mapping_record *mapping, const char *path)
{
}

void jit_maps_note_task(const struct perf_event_header *record)
{
}

void jit_maps_note_sample(uint32_t process)
{
}

void jit_maps_check_all(bool from_start)
{
}

int jit_maps_limit_sleep(int milliseconds)
{
    return milliseconds;
}

bool jit_maps_step(bool may_send)
{
    return false;
}

bool jit_maps_have_unsent_lines(void)
{
    return false;
}

bool sampler_choose(void)
{
    return true;
}

bool event_list_add_paired(struct event_list *list, const char *name, enum pair_role role)
{
    return false;
}

bool event_list_filter(struct event_list *list, unsigned first, const char *filter)
{
    return true;
}

bool control_open(const struct record_options *options)
{
    return true;
}

void control_start(const struct record_settings *settings)
{
}

void control_stop(void)
{
}

struct pollfd control_poll(void)
{
    return (struct pollfd){.fd = -1};
}

uint64_t control_next_time(void)
{
    return UINT64_MAX;
}

void control_service(control_switch *turn)
{
}

void kernel_code_watch(const struct counters *counters)
{
}

void kernel_code_close(void)
{
}

void kernel_code_take(const struct perf_event_header *record)
{
}

void held_tasks_enable(void)
{
}

void held_tasks_take(const struct perf_event_header *record, uint64_t time)
{
    sender_change(record);
}

void held_tasks_settle_all(void)
{
}

uint32_t moved_text_stamp(const struct mapping_record *mapping)
{
    return STAMP_NONE;
}

const char *moved_text_restore(struct mapping_record *mapping, const char *path)
{
    return path;
}
/* NOLINTEND(misc-unused-parameters) */

#include "host/analysis/interval.h"

struct interval interval_begin(const struct resolved_sample *sample)
{
    return (struct interval){sample->task, sample->stack,
                             sample->time, sample->record->sample.ip,
                             sample->cpu,  sample->record->misc};
}

void interval_emit(const struct interval *interval, const struct analysis_services *services,
                   const struct event *event, uint64_t end, const uint64_t *fields)
{
    uint64_t length = end > interval->start ? end - interval->start : 0;
    const struct record record = {.type = PERF_RECORD_SAMPLE,
                                  .misc = interval->misc & PERF_RECORD_MISC_CPUMODE_MASK,
                                  .event = event,
                                  .time = interval->start,
                                  .pid = interval->task->pid,
                                  .tid = interval->task->tid,
                                  .cpu = interval->cpu,
                                  .sample = {.ip = interval->ip, .period = length}};

    services->emit(services->context, &(struct resolved_sample){.record = &record,
                                                                .event = event,
                                                                .task = interval->task,
                                                                .stack = interval->stack,
                                                                .fields = fields,
                                                                .time = interval->start,
                                                                .period = length,
                                                                .cpu = interval->cpu,
                                                                .lasts = length > 0});
}

uint64_t interval_thread_key(const struct record *record)
{
    return record->tid ? (uint32_t)record->tid : ((uint64_t)(uint32_t)record->cpu + 1) << 32;
}

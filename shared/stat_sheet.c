#include "shared/stat_sheet.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "shared/perf_abi.h"
#include "shared/scale.h"

enum { NUMBER_SIZE = 32, WHOLE_SHARE = 10000, SECOND_NS = 1000000000 };

/* Hardware events that are put in relation to another one, and not to time. */
static const struct ratio {
    uint8_t event, base, factor;
    char unit[20];
} ratios[] = {
    {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, "insn per cycle"},
    {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100, "% of all branches"},
    {PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100, "% of all cache refs"},
};

static __attribute__((format(printf, 2, 3))) void print(struct stat_sheet *sheet,
                                                        const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!sheet->error && vdprintf(sheet->fd, format, arguments) < 0)
        sheet->error = errno;
    va_end(arguments);
}

/* `value` counts in units of the last of `places` decimals. */
static char *decimal(char text[NUMBER_SIZE], uint64_t value, unsigned places)
{
    char *at = text + NUMBER_SIZE - 1;

    *at = '\0';
    for (unsigned digit = 0; digit <= places || value; digit++, value /= 10) {
        if (digit == places && places)
            *--at = '.';
        *--at = (char)('0' + value % 10);
    }
    return at;
}

void stat_count_scale(struct stat_count *count)
{
    if (count->running < count->enabled)
        count->value = scale_by(count->value, count->enabled, count->running);
}

bool stat_count_is_clock(const struct stat_count *count)
{
    return count->type == PERF_TYPE_SOFTWARE && count->config <= PERF_COUNT_SW_TASK_CLOCK;
}

static uint64_t count_of(const struct stat_sheet *sheet, unsigned type, unsigned config)
{
    for (unsigned i = 0; i < sheet->count; i++)
        if (sheet->counts[i].type == type && sheet->counts[i].config == config)
            return sheet->counts[i].value;
    return 0;
}

/* Returns its unit, or NULL if there is none. `*value` is in thousandths. */
static const char *find_ratio(const struct stat_sheet *sheet, const struct stat_count *count,
                              uint64_t elapsed, uint64_t *value)
{
    uint64_t base = count_of(sheet, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK)
                        ?: count_of(sheet, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    bool is_generic = count->type == PERF_TYPE_HARDWARE;
    uint64_t factor = SECOND_NS;
    const char *unit = "/sec";

    if (stat_count_is_clock(count)) {
        base = elapsed;
        factor = 1;
        unit = "CPUs utilized";
    } else if (is_generic && count->config == PERF_COUNT_HW_CPU_CYCLES) {
        factor = 1;
        unit = "GHz";
    }
    for (unsigned i = 0; is_generic && i < sizeof ratios / sizeof *ratios; i++) {
        if (ratios[i].event == count->config) {
            base = count_of(sheet, PERF_TYPE_HARDWARE, ratios[i].base);
            factor = ratios[i].factor;
            unit = ratios[i].unit;
        }
    }
    *value = scale_by(count->value, 1000 * factor, base);
    if (factor == SECOND_NS && *value >= 1000000) {
        unit = *value >= 1000000000 ? "M/sec" : "K/sec";
        *value /= *value >= 1000000000 ? 1000000 : 1000;
    }
    return base ? unit : NULL;
}

static void print_spread(struct stat_sheet *sheet, uint32_t spread)
{
    char text[NUMBER_SIZE];

    if (sheet->runs > 1)
        print(sheet, "  ( +-%6s%% )", decimal(text, spread, 2));
}

static void print_count(struct stat_sheet *sheet, const struct stat_count *count, uint64_t elapsed)
{
    char texts[4][NUMBER_SIZE];
    const char *between = sheet->separator, *unit = stat_count_is_clock(count) ? "msec" : "";
    const char *value = *unit ? decimal(texts[0], (count->value + 5000) / 10000, 2)
                              : decimal(texts[0], count->value, 0);
    uint64_t share =
        count->enabled ? scale_by(WHOLE_SHARE, count->running, count->enabled) : WHOLE_SHARE;
    const char *percent = decimal(texts[1], share, 2), *ratio_unit = NULL, *ratio_text = "";
    uint64_t ratio;

    if (count->running == 0)
        value = count->is_unsupported ? "<not supported>" : "<not counted>";
    else if ((ratio_unit = find_ratio(sheet, count, elapsed, &ratio)))
        ratio_text = decimal(texts[2], ratio, 3);
    if (between) {
        print(sheet, "%s%s%s%s%s", value, between, unit, between, count->name);
        if (sheet->runs > 1)
            print(sheet, "%s%s%%", between, decimal(texts[3], count->spread, 2));
        print(sheet, "%s%llu%s%s%s%s%s%s\n", between, (unsigned long long)count->running, between,
              percent, between, ratio_text, between, ratio_unit ?: "");
        return;
    }
    print(sheet, ratio_unit ? "%18s %-4s %-32s # %8s %-*s" : "%18s %-4s %s", value, unit,
          count->name, ratio_text, sheet->runs > 1 ? (int)sizeof ratios->unit : 0, ratio_unit);
    if (count->running)
        print_spread(sheet, count->spread);
    print(sheet, share < WHOLE_SHARE ? "  (%s%%)\n" : "\n", percent);
}

void stat_sheet_print_totals(struct stat_sheet *sheet, const char *title, uint64_t elapsed,
                             uint32_t elapsed_spread)
{
    char text[NUMBER_SIZE];

    if (!sheet->separator)
        print(sheet,
              sheet->runs > 1 ? "\n Performance counter stats for %s (%u runs):\n\n"
                              : "\n Performance counter stats for %s:\n\n",
              title, sheet->runs);
    for (unsigned i = 0; i < sheet->count; i++)
        print_count(sheet, &sheet->counts[i], elapsed);
    if (sheet->separator)
        return;
    print(sheet, "\n%18s", decimal(text, elapsed, 9));
    if (sheet->runs > 1)
        print(sheet, " +- %s",
              decimal(text, scale_by(elapsed, elapsed_spread, STAT_WHOLE_SPREAD), 9));
    print(sheet, " seconds time elapsed");
    print_spread(sheet, elapsed_spread);
    print(sheet, "\n\n");
}

void stat_sheet_begin_intervals(struct stat_sheet *sheet)
{
    if (!sheet->separator)
        print(sheet, "#           time             counts unit events\n");
}

void stat_sheet_print_interval(struct stat_sheet *sheet, uint64_t time, uint64_t elapsed)
{
    char text[NUMBER_SIZE];

    for (unsigned i = 0; i < sheet->count; i++) {
        print(sheet, "%16s%s", decimal(text, time, 9), sheet->separator ?: " ");
        print_count(sheet, &sheet->counts[i], elapsed);
    }
}

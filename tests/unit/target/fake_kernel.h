/* A kernel for the agent's tests. By default it is new, permissive, and has two CPUs with a working
 * PMU; a test then makes it worse. /proc and /sys are files in a temporary folder. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "target/kernel.h"

enum { FAKE_EVENTS_MAX = 4096 };

struct fake_event {
    struct perf_event_attr attr;
    int task, cpu, group;
    uint64_t id;
    uint64_t value, enabled, running, lost;
    int output; /* The descriptor whose ring it writes to, or -1. */
};

struct fake_kernel {
    /* Returns an errno, or 0 to let the event open. May be NULL. */
    int (*refuse)(const struct perf_event_attr *attr, int task, int cpu);
    unsigned silent_cpus;  /* A bit for each CPU whose PMU never interrupts. */
    size_t lockable;       /* Bytes of rings. */
    uint64_t clock;        /* Each reading moves it on by 10 µs. */
    unsigned files_opened; /* Of the name in `counted_file`. */
    const char *counted_file;
    struct fake_event events[FAKE_EVENTS_MAX]; /* By descriptor. */
};

extern struct fake_kernel fake;

#define TEST(name) static void name(void **state __attribute__((unused)))

/* CMocka's setup and teardown. */
int fake_kernel_set_up(void **state);
int fake_kernel_tear_down(void **state);
#define FAKE_KERNEL_TEST(name) \
    cmocka_unit_test_setup_teardown(name, fake_kernel_set_up, fake_kernel_tear_down)

/* Writes a file of the fake board, and the folders above it. */
void fake_bytes(const char *path, const void *bytes, size_t size);
void fake_file(const char *path, const char *text);
/* Two PMUs: "little" (type 8) on CPU 0 and "big" (type 9) on CPU 1. */
void fake_big_little(void);
/* What went to standard error since the last call, and then the notices. */
const char *fake_said(void);
void assert_contains(const char *text, const char *part);

#include "tests/unit/target/fake_kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/notice.h"

struct fake_kernel fake;

static struct kernel real;
static char root[64];
static int real_stderr, said_fd;
static uint64_t last_id;
static size_t locked;

static int open_event(const struct perf_event_attr *attr, int task, int cpu, int group)
{
    int error = fake.refuse ? fake.refuse(attr, task, cpu) : 0, fd;

    if (error) {
        errno = error;
        return -1;
    }
    /* A real descriptor, so that RLIMIT_NOFILE is real too. */
    fd = open("/dev/null", O_RDONLY);
    if (fd >= 0)
        fake.events[fd] = (struct fake_event){*attr, task, cpu, group, ++last_id, .output = -1};
    return fd;
}

static int control(int event, unsigned request, long argument)
{
    if (request == (unsigned)PERF_EVENT_IOC_SET_OUTPUT) {
        assert_int_equal(fake.events[event].cpu, fake.events[argument].cpu);
        fake.events[event].output = (int)argument;
    }
    return 0;
}

static ssize_t read_counts(int fd, void *counts, size_t size)
{
    const struct fake_event *event = &fake.events[fd];
    uint64_t format = event->attr.read_format, *word = counts;

    assert_true(size >= 6 * sizeof *word);
    *word++ = format & PERF_FORMAT_GROUP ? 1 : event->value;
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        *word++ = event->enabled;
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        *word++ = event->running;
    if (format & PERF_FORMAT_GROUP)
        *word++ = event->value;
    if (format & PERF_FORMAT_ID)
        *word++ = event->id;
    if (format & PERF_FORMAT_LOST)
        *word++ = event->lost;
    return (char *)word - (char *)counts;
}

static void *map_ring(int fd, size_t size)
{
    struct fake_event *event = &fake.events[fd];
    struct perf_event_mmap_page *page;

    if (locked + size > fake.lockable) {
        errno = EPERM;
        return NULL;
    }
    locked += size;
    page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    event->output = fd;
    /* The agent is sampling itself. */
    if (!event->attr.disabled && event->task == 0 && !(fake.silent_cpus >> event->cpu % 32 & 1))
        page->data_head = 16;
    return page;
}

static int unmap_ring(void *ring, size_t size)
{
    locked -= size;
    return munmap(ring, size);
}

static int open_file(const char *path)
{
    char inside[2048];

    fake.files_opened += fake.counted_file && strcmp(path, fake.counted_file) == 0;
    snprintf(inside, sizeof inside, "%s%s", root, path);
    return open(inside, O_RDONLY);
}

static int private_tracefs(void)
{
    return -1;
}

static uint64_t now(void)
{
    return fake.clock += MILLISECOND;
}

void fake_bytes(const char *path, const void *bytes, size_t size)
{
    char inside[512];
    int fd;

    snprintf(inside, sizeof inside, "%s%s", root, path);
    for (char *slash = inside + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(inside, 0700);
    }
    fd = open(inside, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);
}

void fake_file(const char *path, const char *text)
{
    fake_bytes(path, text, strlen(text));
}

void fake_big_little(void)
{
    static const char *const files[][2] = {
        {"little/type", "8\n"},
        {"little/cpus", "0\n"},
        {"little/format/event", "config:0-15\n"},
        {"little/events/br_mis_pred", "event=0x0010\n"},
        {"big/type", "9\n"},
        {"big/cpus", "1\n"},
        {"big/format/event", "config:0-15\n"},
        {"big/events/br_mis_pred", "event=0x0022\n"},
        {"big/events/op_spec", "event=0x003b\n"},
    };
    char path[128];

    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        snprintf(path, sizeof path, "/sys/bus/event_source/devices/%s", files[i][0]);
        fake_file(path, files[i][1]);
    }
}

static void say_notice(const char *text)
{
    say("notice: %s", text);
}

const char *fake_said(void)
{
    static char text[8192];
    ssize_t size;

    notice_deliver_to(say_notice);
    notice_deliver_to(NULL);
    size = pread(said_fd, text, sizeof text - 1, 0);
    text[size < 0 ? 0 : size] = '\0';
    assert_int_equal(ftruncate(said_fd, 0), 0);
    return text;
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        assert_string_equal(text, part);
}

int fake_kernel_set_up(void **state)
{
    char said[96];

    (void)state;
    strcpy(root, "/tmp/fake-kernel-XXXXXX");
    if (!mkdtemp(root))
        return -1;
    memset(&fake, 0, sizeof fake);
    fake.lockable = SIZE_MAX / 2;
    locked = 0;
    real = kernel;
    kernel = (struct kernel){open_event, control,         read_counts, map_ring, unmap_ring,
                             open_file,  private_tracefs, now,         now};
    fake_file("/sys/devices/system/cpu/online", "0-1\n");
    fake_file("/proc/sys/kernel/perf_event_paranoid", "1\n");
    snprintf(said, sizeof said, "%s/said", root);
    said_fd = open(said, O_RDWR | O_CREAT | O_APPEND, 0600);
    real_stderr = dup(STDERR_FILENO);
    return dup2(said_fd, STDERR_FILENO) < 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int fake_kernel_tear_down(void **state)
{
    (void)state;
    notice_deliver_to(NULL);
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    close(said_fd);
    kernel = real;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

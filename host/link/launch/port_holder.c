#include "host/link/launch/port_holder.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/base/memory.h"

static void read_first_line(const char *path, char *line, int size)
{
    FILE *file = fopen(path, "re");

    if (!file || !fgets(line, size, file))
        *line = '\0';
    line[strcspn(line, "\n")] = '\0';
    if (file)
        fclose(file);
}

static int lock_file_owner(const char *device)
{
    char *path = memory_printf("/var/lock/LCK..%s", strrchr(device, '/') + 1), line[32];

    read_first_line(path, line, sizeof line);
    free(path);

    int pid = atoi(line);

    return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM) ? pid : 0;
}

/* Reading the links, unlike following them, can't hang on a dead file server. */
static bool has_open(const char *process, const char *path)
{
    char *pattern = memory_printf("%s/fd/*", process), target[256];
    bool found = false;
    glob_t links = {0};

    glob(pattern, GLOB_NOSORT, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc && !found; i++) {
        ssize_t length = readlink(links.gl_pathv[i], target, sizeof target);

        found = length == (ssize_t)strlen(path) && memcmp(target, path, (size_t)length) == 0;
    }
    globfree(&links);
    free(pattern);
    return found;
}

/* Skips a process that holds a pty's master, such as an emulator or a console server: that is the
 * far end of the line, not a second reader. */
static int other_user(const char *device)
{
    bool is_pty = strstr(device, "/dev/pts/");
    glob_t processes = {0};
    int found = 0;

    glob("/proc/[0-9]*", 0, NULL, &processes);
    for (size_t i = 0; i < processes.gl_pathc && !found; i++) {
        const char *process = processes.gl_pathv[i];
        int pid = atoi(process + strlen("/proc/"));

        /* The device is checked again, because a child of such a process holds both ends for a
         * moment after fork() and may have closed them meanwhile. */
        if (pid != getpid() && has_open(process, device) &&
            !(is_pty && (has_open(process, "/dev/ptmx") || has_open(process, "/dev/pts/ptmx"))) &&
            has_open(process, device))
            found = pid;
    }
    globfree(&processes);
    return found;
}

struct port_holder port_holder_find(const char *device)
{
    char *real = realpath(device, NULL), path[32];
    struct port_holder holder = {0};

    if (!real)
        return holder;
    holder.pid = lock_file_owner(real);
    holder.locked = holder.pid;
    if (!holder.pid)
        holder.pid = other_user(real);
    snprintf(path, sizeof path, "/proc/%d/comm", holder.pid);
    read_first_line(path, holder.name, sizeof holder.name);
    free(real);
    return holder;
}

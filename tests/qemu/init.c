/* The first process of an emulated board: sets the board up, runs one command and hands the results
 * to the desk. The script `board` puts its orders into /.board, as lists of strings that each end
 * in a NUL. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PORT_STDOUT = 1, PORT_STDERR, PORT_RESULT, PORT_FIRST_FILE };

static _Noreturn void fail(const char *what)
{
    fprintf(stderr, "init: %s: %s\n", what, strerror(errno));
    sleep(1);
    reboot(RB_AUTOBOOT);
    exit(1);
}

static char **read_list(const char *path)
{
    FILE *file = fopen(path, "re");
    struct stat status;

    if (!file || fstat(fileno(file), &status) != 0)
        fail(path);

    char **list = calloc(status.st_size + 1, sizeof *list);
    size_t count = 0, size = 0;

    if (!list)
        fail(path);
    while (getdelim(&list[count], &size, 0, file) > 0) {
        count++;
        size = 0;
    }
    list[count] = NULL;
    fclose(file);
    return list;
}

static void mount_at(const char *type, const char *path)
{
    mkdir(path, 0755);
    mount(type, path, type, 0, NULL);
}

static void mount_all(void)
{
    mount_at("devtmpfs", "/dev");
    mount_at("devpts", "/dev/pts");
    mount_at("proc", "/proc");
    mount_at("sysfs", "/sys");
    mount_at("tracefs", "/sys/kernel/tracing");
    mkdir("/tmp", 0);
    chmod("/tmp", 01777);
    mkdir("/job", 0755);
    mkdir("/etc", 0755);
    mkdir("/bin", 0755);
}

/* On a busy desk, QEMU 7.2 loses interrupts of a MIPS CPU's own timer, and nothing is sampled or
 * woken until its counter wraps, 27 s later. Unbound, it gives way to the Malta's PIT. Any other
 * kernel refuses the write. */
static void leave_mips_timer(void)
{
    int fd = open("/sys/devices/system/clockevents/clockevent0/unbind_device", O_WRONLY);

    dprintf(fd, "MIPS");
    close(fd);
}

static void load_modules(void)
{
    glob_t found;

    if (glob("/.board/modules/*.ko", 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int fd = open(found.gl_pathv[i], O_RDONLY);

        if (fd < 0 || syscall(SYS_finit_module, fd, "", 0) != 0)
            fail(found.gl_pathv[i]);
        close(fd);
    }
    globfree(&found);
}

/* A user's kernel may have no network, which matters only to a command that wants one. */
static void bring_up(const char *name, const char *address)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in inet = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(address)};
    struct ifreq request = {0};

    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    memcpy(&request.ifr_addr, &inet, sizeof inet);
    ioctl(fd, SIOCSIFADDR, &request);
    request.ifr_flags = IFF_UP | IFF_RUNNING;
    ioctl(fd, SIOCSIFFLAGS, &request);
    close(fd);
}

static void connect_to_desk(void)
{
    int hosts = open("/etc/hosts", O_WRONLY | O_CREAT | O_APPEND, 0644);

    bring_up("lo", "127.0.0.1");
    bring_up("eth0", "10.0.2.15");
    dprintf(hosts, "\n127.0.0.1 localhost\n10.0.2.100 desk\n");
    close(hosts);
    if (symlink(getenv("BOARD_SERIAL"), "/dev/desk") != 0 || sethostname("board", 5) != 0)
        fail("/dev/desk");
}

/* Moving them here, and not in the archive, follows the symbolic links of the user's root. */
static void place_files(char **paths)
{
    char source[32];

    for (int i = 0; paths[i]; i++) {
        for (char *slash = paths[i]; (slash = strchr(slash + 1, '/'));) {
            *slash = 0;
            mkdir(paths[i], 0755);
            *slash = '/';
        }
        snprintf(source, sizeof source, "/.board/files/%d", i);
        if (rename(source, paths[i]) != 0)
            fail(paths[i]);
    }
}

static void install_busybox(void)
{
    if (access("/bin/sh", F_OK) == 0 || rename("/.board/busybox", "/bin/busybox") != 0)
        return;
    if (fork() == 0) {
        execl("/bin/busybox", "/bin/busybox", "--install", "-s", "/bin", (char *)NULL);
        _exit(127);
    }
    wait(NULL);
}

/* The ports appear a moment after their driver. */
static int open_port(int number)
{
    char pattern[32];
    glob_t found;
    int fd = -1;

    snprintf(pattern, sizeof pattern, "/dev/vport*p%d", number);
    for (int tries = 0; fd < 0 && tries < 6000; tries++) {
        if (glob(pattern, 0, NULL, &found) == 0) {
            fd = open(found.gl_pathv[0], O_WRONLY | O_CLOEXEC);
            globfree(&found);
        }
        if (fd < 0)
            usleep(10000);
    }
    if (fd < 0)
        fail("no virtio port; the kernel needs CONFIG_VIRTIO_CONSOLE and CONFIG_DEVTMPFS");
    return fd;
}

static pid_t start(char **command, int in, int out, int err)
{
    pid_t pid = fork();

    if (pid < 0)
        fail("fork");
    if (pid > 0)
        return pid;
    setsid();
    ioctl(in, TIOCSCTTY, 1);
    dup2(in, STDIN_FILENO);
    dup2(out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    execvp(command[0], command);
    fprintf(stderr, "board: %s: %s\n", command[0], strerror(errno));
    _exit(127);
}

static pid_t start_shell(void)
{
    char *command[] = {"/bin/sh", "-i", NULL}, path[32];

    if (!getenv("BOARD_CONSOLE"))
        return 0;
    if (access(command[0], X_OK) != 0)
        fail("--console needs a --root with /bin/sh");
    snprintf(path, sizeof path, "/dev/%s", getenv("BOARD_CONSOLE"));

    int fd = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    pid_t pid = start(command, fd, fd, fd);

    close(fd);
    return pid;
}

/* Returns the command's status as a shell would. Without a command, it never returns. */
static int supervise(char **command, int out, int err)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    pid_t shell = start_shell(), child = command[0] ? start(command, nothing, out, err) : 0;

    for (;;) {
        int status;
        pid_t ended = wait(&status);

        if (ended == child)
            return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        if (ended == shell)
            shell = start_shell();
    }
}

static int send_file(const char *path, int port)
{
    char block[16384];
    int fd = open(path, O_RDONLY);
    ssize_t size;

    if (fd < 0)
        return -1;
    while ((size = read(fd, block, sizeof block)) > 0)
        if (write(port, block, size) != size)
            break;
    close(fd);
    return size == 0 ? 0 : -1;
}

int main(void)
{
    static char **given, **command, **wanted;

    given = read_list("/.board/put");
    command = read_list("/.board/command");
    wanted = read_list("/.board/get");
    mount_all();
    /* On the instruction clock it is the PIT that misses most of its interrupts. */
    if (!getenv("BOARD_ICOUNT"))
        leave_mips_timer();
    load_modules();
    connect_to_desk();
    place_files(given);
    install_busybox();
    setenv("PATH", "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/job", 1);
    if (chdir("/job") != 0)
        fail("/job");

    int out = open_port(PORT_STDOUT), err = open_port(PORT_STDERR), result = open_port(PORT_RESULT);
    int status = supervise(command, out, err);

    for (int i = 0; wanted[i]; i++) {
        if (send_file(wanted[i], open_port(PORT_FIRST_FILE + i)) == 0)
            dprintf(result, "got %d\n", i);
        else
            dprintf(err, "board: --get %s: %s\n", wanted[i], strerror(errno));
    }
    dprintf(result, "status %d\n", status);
    /* QEMU empties the ports in a thread of its own, and a reset discards what is left. The script
     * ends QEMU once it has the status, so this is only for a script that was killed. */
    sleep(60);
    reboot(RB_AUTOBOOT);
    return 0;
}

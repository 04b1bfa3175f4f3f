#include "shared/link/serial_line.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static void put_back(int fd, const struct serial_modes *saved)
{
    tcsetattr(fd, TCSANOW, &saved->termios);
    if (serial_rate_get(fd) != saved->baud)
        serial_rate_set(fd, saved->baud);
}

bool serial_line_claim(int fd, unsigned baud, struct serial_modes *saved)
{
    if (tcgetattr(fd, &saved->termios) < 0)
        return false;
    saved->baud = serial_rate_get(fd);

    struct termios modes = saved->termios;

    cfmakeraw(&modes);
    modes.c_oflag = saved->termios.c_oflag & ~(tcflag_t)OLCUC;
    modes.c_iflag &= ~(tcflag_t)(IXOFF | IXANY);
    modes.c_cflag |= CREAD;
    if (baud)
        modes.c_cflag = (modes.c_cflag | CLOCAL) & ~(tcflag_t)(CRTSCTS | CSTOPB);
    if (tcsetattr(fd, TCSANOW, &modes) == 0 && (!baud || serial_rate_set(fd, baud)))
        return true;

    int cause = errno;

    put_back(fd, saved);
    errno = cause;
    return false;
}

int serial_line_open(const char *device, unsigned baud, struct serial_modes *saved)
{
    int fd = open(device, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 || (flock(fd, LOCK_EX | LOCK_NB) == 0 && serial_line_claim(fd, baud, saved)))
        return fd;

    int cause = errno == EWOULDBLOCK ? EBUSY : errno;

    close(fd);
    errno = cause;
    return -1;
}

void serial_line_restore(int fd, const struct serial_modes *saved)
{
    tcflush(fd, TCIFLUSH);
    put_back(fd, saved);
}

#include "shared/link/serial_line.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* In hundreds of baud. */
static const struct {
    unsigned short hundreds, speed;
} rates[] = {
    {12, B1200},       {24, B2400},       {48, B4800},       {96, B9600},       {192, B19200},
    {384, B38400},     {576, B57600},     {1152, B115200},   {2304, B230400},   {4608, B460800},
    {5000, B500000},   {5760, B576000},   {9216, B921600},   {10000, B1000000}, {11520, B1152000},
    {15000, B1500000}, {20000, B2000000}, {25000, B2500000}, {30000, B3000000}, {35000, B3500000},
    {40000, B4000000},
};

speed_t serial_line_speed(unsigned baud)
{
    for (unsigned i = 0; i < sizeof rates / sizeof *rates; i++)
        if (rates[i].hundreds * 100U == baud)
            return rates[i].speed;
    return 0;
}

unsigned serial_line_baud(const struct termios *modes)
{
    for (unsigned i = 0; i < sizeof rates / sizeof *rates; i++)
        if (rates[i].speed == cfgetospeed(modes))
            return rates[i].hundreds * 100U;
    return 0;
}

bool serial_line_claim(int fd, unsigned baud, struct termios *saved)
{
    if (tcgetattr(fd, saved) < 0)
        return false;

    struct termios modes = *saved;

    cfmakeraw(&modes);
    modes.c_oflag = saved->c_oflag;
    modes.c_iflag &= ~(tcflag_t)(IXOFF | IXANY);
    modes.c_cflag |= CREAD | (baud ? CLOCAL : 0);
    if (baud)
        cfsetspeed(&modes, serial_line_speed(baud));
    return tcsetattr(fd, TCSANOW, &modes) == 0;
}

int serial_line_open(const char *device, unsigned baud, struct termios *saved)
{
    int fd = open(device, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 || (flock(fd, LOCK_EX | LOCK_NB) == 0 && serial_line_claim(fd, baud, saved)))
        return fd;

    int cause = errno == EWOULDBLOCK ? EBUSY : errno;

    close(fd);
    errno = cause;
    return -1;
}

void serial_line_restore(int fd, const struct termios *saved)
{
    tcflush(fd, TCIFLUSH);
    tcsetattr(fd, TCSANOW, saved);
}

#include "shared/link/serial_rate.h"

/* These clash with <termios.h> and <sys/ioctl.h>, which is why this is a file of its own. */
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* PowerPC's first termios has the rates already. */
#ifndef TCGETS2
#define termios2 termios
#define TCGETS2 TCGETS
#define TCSETS2 TCSETS
#endif

/* A standard rate goes by its code, which is all that stty and older drivers look at. */
static tcflag_t code_of(unsigned baud)
{
    static const struct {
        unsigned short hundreds, code;
    } rates[] = {
        {12, B1200},       {24, B2400},       {48, B4800},       {96, B9600},
        {192, B19200},     {384, B38400},     {576, B57600},     {1152, B115200},
        {2304, B230400},   {4608, B460800},   {5000, B500000},   {5760, B576000},
        {9216, B921600},   {10000, B1000000}, {11520, B1152000}, {15000, B1500000},
        {20000, B2000000}, {25000, B2500000}, {30000, B3000000}, {35000, B3500000},
        {40000, B4000000},
    };

    for (unsigned i = 0; i < sizeof rates / sizeof *rates; i++)
        if (rates[i].hundreds * 100U == baud)
            return rates[i].code;
    return BOTHER;
}

unsigned serial_rate_get(int fd)
{
    struct termios2 modes;

    return syscall(SYS_ioctl, fd, TCGETS2, &modes) == 0 ? modes.c_ospeed : 0;
}

bool serial_rate_set(int fd, unsigned baud)
{
    struct termios2 modes;

    if (syscall(SYS_ioctl, fd, TCGETS2, &modes) != 0)
        return false;
    modes.c_cflag = (modes.c_cflag & ~(tcflag_t)(CBAUD | CIBAUD)) | code_of(baud);
    modes.c_ispeed = modes.c_ospeed = baud;
    if (syscall(SYS_ioctl, fd, TCSETS2, &modes) != 0)
        return false;
    /* A driver that can't do the rate takes another, and reports no error. */
    errno = ERANGE;
    return serial_rate_matches(baud, serial_rate_get(fd));
}

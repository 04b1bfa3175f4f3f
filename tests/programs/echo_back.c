/* Sends back what it receives. Usage: echo_back serial DEVICE | listen PORT | connect PORT */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

static int open_serial(const char *device)
{
    int fd = open(device, O_RDWR | O_NOCTTY);
    struct termios mode;

    tcgetattr(fd, &mode);
    cfmakeraw(&mode);
    tcsetattr(fd, TCSANOW, &mode);
    dprintf(1, "ready\n");
    return fd;
}

static int open_socket(const char *role, int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (strcmp(role, "connect") == 0) {
        address.sin_addr.s_addr = inet_addr("10.0.2.100");
        return connect(fd, (struct sockaddr *)&address, sizeof address) ? -1 : fd;
    }
    if (bind(fd, (struct sockaddr *)&address, sizeof address) || listen(fd, 1))
        return -1;
    dprintf(1, "ready\n");
    return accept(fd, NULL, NULL);
}

int main(int argc, char **argv)
{
    char block[256];
    ssize_t size;

    if (argc != 3)
        return 2;

    int fd = strcmp(argv[1], "serial") ? open_socket(argv[1], atoi(argv[2])) : open_serial(argv[2]);

    while ((size = read(fd, block, sizeof block)) > 0)
        if (write(fd, block, size) != size)
            return 1;
    return size != 0;
}

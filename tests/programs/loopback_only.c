/* Preloaded into a server that can't be told its address, it makes that listen on 127.0.0.1. */
#define _DEFAULT_SOURCE
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t size)
{
    struct sockaddr_in6 wide;
    struct sockaddr_in narrow;

    if (address->sa_family == AF_INET6) {
        wide = *(const struct sockaddr_in6 *)address;
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &wide.sin6_addr);
        address = (const struct sockaddr *)&wide;
    } else if (address->sa_family == AF_INET) {
        narrow = *(const struct sockaddr_in *)address;
        narrow.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address = (const struct sockaddr *)&narrow;
    }
    return (int)syscall(SYS_bind, fd, address, size);
}

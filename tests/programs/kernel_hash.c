/* kernel_hash ALGORITHM MILLISECONDS: has the kernel hash data for that much CPU time, in a thread
 * that is named after the algorithm. */
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    static char data[65536];
    struct sockaddr_alg address = {.salg_family = AF_ALG, .salg_type = "hash"};
    int family = socket(AF_ALG, SOCK_SEQPACKET, 0), hash;

    if (count != 3)
        return 2;
    snprintf((char *)address.salg_name, sizeof address.salg_name, "%s", arguments[1]);
    prctl(PR_SET_NAME, arguments[1]);
    if (bind(family, (struct sockaddr *)&address, sizeof address) != 0 ||
        (hash = accept(family, NULL, NULL)) < 0)
        return 1;
    while (clock() < atol(arguments[2]) * (CLOCKS_PER_SEC / 1000))
        if (write(hash, data, sizeof data) < 0)
            return 1;
    return 0;
}

/* service REQUESTS [LEAKED [PAUSE]]: a service in which each request leaks LEAKED bytes
 * (2,000), allocates and frees ten times 2,000 more, and adds to a cache that is full after a
 * quarter of the requests. After every tenth it sleeps for PAUSE microseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))

enum { CACHE_ENTRY = 1000, PARTS = 10 };

static void *volatile last;
static void **cache;
static long requests, leaked = 2000, pause_us;

KEPT void remember_session(void)
{
    last = malloc(leaked); /* The leak. */
    memset(last, 1, leaked);
}

KEPT void *parse_part(size_t size)
{
    void *part = calloc(1, size);

    last = part;
    return part;
}

KEPT void fill_cache(long request)
{
    void **entry = &cache[request % (requests / 4 + 1)];

    free(*entry);
    *entry = malloc(CACHE_ENTRY);
}

/* An array of varying length gives it a frame pointer. */
KEPT void handle_request(long request)
{
    void *parts[PARTS + (request < 0)];
    volatile char scratch[1 + request % 50];

    for (int i = 0; i < PARTS; i++)
        parts[i] = parse_part(1100 + 200 * i);
    if (leaked)
        remember_session();
    fill_cache(request);
    scratch[0] = 0;
    for (int i = 0; i < PARTS; i++)
        free(parts[i]);
    (void)scratch;
}

KEPT void serve(void)
{
    for (long request = 0; request < requests; request++) {
        handle_request(request);
        if (pause_us && request % 10 == 0)
            usleep(pause_us);
    }
    last = NULL;
}

int main(int argc, char **argv)
{
    requests = atol(argv[1]);
    leaked = argc > 2 ? atol(argv[2]) : leaked;
    pause_us = argc > 3 ? atol(argv[3]) : 0;
    cache = calloc(requests / 4 + 1, sizeof *cache);
    serve();
    printf("served %ld\n", requests);
    return 0;
}

/* A library for known_times, which is built under two names with the same layout. */
static volatile unsigned sink;

void spin(void)
{
    for (unsigned i = 0; i < 200000; i++)
        sink = sink * sink + i;
}

void call(void (*function)(void))
{
    function();
    sink++;
}

/* ARM functions that Thumb code reaches without naming them in a call, and one that it doesn't. */
#define CALLED __attribute__((noipa))
#define THUMB __attribute__((noipa, target("thumb")))

static volatile int sink;

CALLED static void by_arm_call(void)
{
    sink++;
}

CALLED static void by_pointer(void)
{
    sink++;
}

CALLED static void by_thumb_pointer(void)
{
    sink++;
}

CALLED static void by_jump(void)
{
    sink++;
}

CALLED static void in_table(void)
{
    sink++;
}

static void (*volatile table[])(void) = {in_table};

CALLED static void jumps(void)
{
    by_jump();
}

THUMB static void call(void (*function)(void))
{
    function();
    sink++;
}

THUMB static void in_thumb(void)
{
    call(by_thumb_pointer);
    jumps();
    table[0]();
    sink++;
}

int main(void)
{
    by_arm_call();
    by_pointer();
    by_thumb_pointer();
    by_jump();
    in_table();
    call(by_pointer);
    in_thumb();
    return 0;
}

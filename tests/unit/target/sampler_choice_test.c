/* Which kernels' perf events can't serve, so that --sampler auto turns to ptrace. */
#include "tests/unit/target/fake_kernel.h"

#include <errno.h>

#include "target/commands/sampler_choice.h"

/* As on ARM before Linux 3.13 and on MIPS before 5.13. */
static int refuse_stack_copies(const struct perf_event_attr *attr, int task, int cpu)
{
    (void)task, (void)cpu;
    return attr->sample_type & PERF_SAMPLE_STACK_USER ? ENOSYS : 0;
}

static int refuse_switches(const struct perf_event_attr *attr, int task, int cpu)
{
    (void)task, (void)cpu;
    return attr->context_switch ? EINVAL : 0;
}

TEST(an_old_kernel_lacks_only_what_is_asked_of_it)
{
    assert_null(sampler_perf_lack(true, true));
    fake.refuse = refuse_stack_copies;
    assert_null(sampler_perf_lack(false, false));
    assert_contains(sampler_perf_lack(true, false), "can't copy stacks");
    fake.refuse = refuse_switches;
    assert_null(sampler_perf_lack(true, false));
    assert_contains(sampler_perf_lack(true, true), "don't report switches");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_KERNEL_TEST(an_old_kernel_lacks_only_what_is_asked_of_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

"""Generated recordings as `record --sched` makes them, of one process on one CPU.

    story = Story(tmp_path)
    story.cycles(20)                 # of the thread "control", each 1 ms in a period of 10 ms
    story.release(); story.work("main;solve", 14); story.sleep()
    phost("delays", *story.arguments())

Times are in milliseconds. A stack is names from the outermost in, with semicolons between them.
"""

from support import named, perfdata as pd, traces
from support.named import MILLISECOND, PID

CONTROL, HOG, LOGGER, TAKER, IDLE = PID, PID + 1, PID + 2, PID + 3, 0
HOSTILE = "<b>\x1b[1m&"
NAMES = {IDLE: "swapper", CONTROL: "control", HOG: HOSTILE, LOGGER: "logger", TAKER: "taker"}
PRIORITIES = {IDLE: 120, CONTROL: 49, HOG: 39, LOGGER: 120, TAKER: 120}
FUNCTIONS = ["main", "await_period", "filter", "solve", "encode", "update", "flush", "serve",
             "pthread_mutex_lock", "sem_wait"]
KERNEL_FUNCTIONS = ["__schedule", "do_nanosleep", "futex_wait", "sys_read", "do_page_fault",
                    "clear_page"]
SLEEP = "main;await_period;do_nanosleep;__schedule"
SWITCH, WAKING, IRQ = "sched:sched_switch", "sched:sched_waking", "irq:softirq_entry"
PERIOD, NET_RX, UNUSED_TRACEPOINT, IN_HARDIRQ = 10, 3, 9999, 8


class Story(traces.Trace):
    def __init__(self, folder, has_interrupts=True, **options):
        super().__init__(SWITCH, WAKING, IRQ, **options)
        self.folder, self.running, self.start = folder, IDLE, self.tick(2 * 10**9)
        self.by_name[IRQ].name = "softirq-time"
        if has_interrupts:
            self.event("hardirq-time", type=pd.TRACEPOINT, config=UNUSED_TRACEPOINT)
        self.clock = self.event("cpu-clock", chains=True)
        self.waits = self.event("sched-wait", chains=True, config=pd.CONFIGS["cs"])
        named.assemble(FUNCTIONS, folder / "root/bin/app")
        self.addresses = traces.kallsyms(folder / "kallsyms", KERNEL_FUNCTIONS) | {
            name: named.TEXT + named.FUNCTION_SIZE * i + 4 for i, name in enumerate(FUNCTIONS)}
        for tid in (CONTROL, HOG, LOGGER):
            self.comm(PID, NAMES[tid], tid, time=self.time)
        self.mmap(PID, named.TEXT, 0x1000, "/bin/app", named.TEXT_OFFSET, time=self.time)
        self.switch_to(CONTROL)
        self.sleep()

    @property
    def now(self):
        return (self.time - self.start) / MILLISECOND

    def advance(self, milliseconds):
        self.time += round(milliseconds * MILLISECOND)

    def here(self):
        return {"pid": PID if self.running else 0, "tid": self.running, "time": self.time}

    def task(self, tid):
        return NAMES[tid].encode(), tid, PRIORITIES[tid]

    def chain_of(self, stack):
        return [self.addresses[name] for name in reversed(stack.split(";"))]

    def switch_to(self, tid, waits_in=None):
        if waits_in:
            self.sample(self.waits, stack=self.chain_of(waits_in), **self.here())
        self.hit(SWITCH, *self.task(self.running), bool(waits_in), *self.task(tid), **self.here())
        self.running = tid

    def wake(self, tid, by_interrupt=False):
        """Else by the thread that runs."""
        self.hit(WAKING, *self.task(tid), 0, flags=IN_HARDIRQ * by_interrupt, **self.here())

    def work(self, stack, milliseconds):
        """With a sample in each millisecond."""
        for _ in range(milliseconds):
            self.advance(0.5)
            self.sample(self.clock, stack=self.chain_of(stack), period=MILLISECOND, **self.here())
            self.advance(0.5)

    def interrupt(self, milliseconds):
        self.advance(milliseconds)
        self.hit(IRQ, NET_RX, period=round(milliseconds * MILLISECOND), **self.here())

    def await_period(self, before=0):
        self.advance(PERIOD - (self.now + before) % PERIOD)

    def release(self, waits=True):
        if waits:
            self.await_period()
        self.wake(CONTROL)
        self.switch_to(CONTROL)

    def sleep(self):
        self.switch_to(IDLE, SLEEP)

    def cycles(self, count):
        for _ in range(count):
            self.release()
            self.work("main;filter", 1)
            self.sleep()

    def preempted_cycle(self, milliseconds=13):
        self.release()
        self.work("main;filter", 1)
        self.wake(HOG)
        self.switch_to(HOG)
        self.work("serve;encode", milliseconds)
        self.switch_to(CONTROL, "serve;futex_wait;__schedule")
        self.sleep()

    def locked_cycle(self):
        self.release()
        self.work("main;filter", 1)
        self.switch_to(LOGGER, "main;update;pthread_mutex_lock;futex_wait;__schedule")
        self.work("serve;flush", 11)
        self.wake(CONTROL)
        self.switch_to(CONTROL, "serve;futex_wait;__schedule")
        self.sleep()

    def gap(self, milliseconds):
        """Whoever runs after it is anyone's guess."""
        self.advance(milliseconds)
        self.sideband(pd.LOST, self.pack("QQ", 0, 5), 0, time=self.time)

    def arguments(self):
        return ["-i", self.write(self.folder / "perf.data"), "--symfs", self.folder / "root",
                "--kallsyms", self.folder / "kallsyms"]


def troubled(folder, **options):
    """Two late cycles, 14 ms at 0.11 s and 12 ms at 0.23 s, and then a gap from 0.341 to 0.4 s."""
    story = Story(folder, **options)
    story.cycles(10)
    story.preempted_cycle()
    story.cycles(10)
    story.locked_cycle()
    story.cycles(10)
    story.gap(59)
    story.release(waits=False)
    story.sleep()
    story.cycles(10)
    return story

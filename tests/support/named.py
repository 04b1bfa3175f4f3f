"""Recordings of a made-up program, written by the names of its functions.

    app = Named(tmp_path, ["main", "work"])
    app.add("main;work", 30)
    phost("export", *app.arguments())
"""

from support import perfdata, tools

TEXT, TEXT_OFFSET, FUNCTION_SIZE = 0x401000, 0x1000, 16
PID = 70
MILLISECOND = 10**6


def assemble(names, path):
    """Each function is 14 one-byte instructions, and a jump back to the first."""
    lines = []
    for name in names:
        quoted = '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
        lines += [f".type {quoted}, @function", f"{quoted}:", "1: .fill 14, 1, 0x90", "jmp 1b",
                  f".size {quoted}, {FUNCTION_SIZE}"]
    path.parent.mkdir(parents=True, exist_ok=True)
    tools.run(tools.describe("x86_64", "CROSS") + "gcc", "-nostdlib", "-static", "-x", "assembler",
              f"-Wl,-Ttext={TEXT:#x},-e,{TEXT:#x},--build-id=none", "-", "-o", path,
              input="\n".join(lines) + "\n")


class Named:
    """`data` is the PerfData, and `event` its first event. Addresses follow the names' order."""

    def __init__(self, folder, names, program="app", event="cpu-clock", **options):
        self.root, self.path = folder / "root", folder / "perf.data"
        self.addresses = {name: TEXT + FUNCTION_SIZE * i for i, name in enumerate(names)}
        assemble(names, self.root / "bin" / program)
        self.data = perfdata.PerfData(**options)
        self.event = self.data.event(event, chains=True)
        self.data.comm(PID, "app")
        self.data.mmap(PID, TEXT, FUNCTION_SIZE * len(names) + 0x1000, f"/bin/{program}",
                       TEXT_OFFSET)

    def thread(self, tid, name):
        self.data.fork(PID, tid, PID)
        self.data.comm(PID, name, tid)

    def add(self, stack, count=1, event=None, offset=4, period=MILLISECOND, **where):
        """stack: names from the outermost in, as a list or with semicolons between them."""
        names = stack.split(";") if isinstance(stack, str) else stack
        chain = [self.addresses[name] + offset for name in reversed(names)]
        for _ in range(count):
            self.data.sample(event or self.event, PID, chain, period, **where)

    def unknown(self, nanoseconds):
        """The weight of samples that are gone, as the agent tells it: no CPU mode, address 1."""
        self.data.sample(self.event, -1, 1, nanoseconds)
        record = self.data.records.pop()
        self.data.record(perfdata.SAMPLE, record[8:])

    def wait(self, switches, stack, nanoseconds, preempted=False):
        """switches: the event that --off-cpu records."""
        out = 1 << 13 | (1 << 14 if preempted else 0)
        self.add(stack, event=switches, period=1)
        self.data.sideband(perfdata.SWITCH, b"", PID, misc=out, time=self.data.time)
        self.data.sideband(perfdata.SWITCH, b"", PID, time=self.data.time + nanoseconds)

    def finish(self):
        """Makes it the recording of a whole command, from its start to its exit."""
        self.event.flags += (perfdata.ENABLE_ON_EXEC,)
        self.data.exit(PID)
        return self

    def write(self):
        return self.data.write(self.path)

    def arguments(self):
        return ["-i", self.write(), "--symfs", self.root]

"""Generated recordings of the scheduler's, the locks' and probes' tracepoints, which perf reads."""

import struct

from support import perfdata as pd
from support.memory_files import COMMON_FIELDS, TRACING_DATA

CODE = pd.KERNEL_START + 0x1000
HEADER_PAGE = "".join(f"\tfield: u64 {name};\toffset:0;\tsize:8;\tsigned:0;\n"
                      for name in ("timestamp", "commit", "overwrite", "data")).encode()


def task(prefix=""):
    return [("char", f"{prefix}comm[16]", "16s"), ("pid_t", f"{prefix}pid", "i"),
            ("int", f"{prefix}prio", "i")]


WAKEUP = task() + [("int", "target_cpu", "i")]
FIELDS = {
    "sched:sched_switch": task("prev_") + [("long", "prev_state", "q")] + task("next_"),
    "sched:sched_wakeup": WAKEUP, "sched:sched_waking": WAKEUP, "sched:sched_wakeup_new": WAKEUP,
    "sched:sched_stat_runtime": task() + [("u64", "runtime", "Q")],
    "sched:sched_migrate_task": task() + [("int", "orig_cpu", "i"), ("int", "dest_cpu", "i")],
    "irq:softirq_entry": [("unsigned int", "vec", "I")],
    "lock:contention_begin": [("void *", "lock_addr", "Q"), ("unsigned int", "flags", "I")],
    "lock:contention_end": [("void *", "lock_addr", "Q"), ("int", "ret", "i")],
    "probe_app:work": [("u64", "sp", "Q")], "probe_app:work__return": [("u64", "sp", "Q")],
    "probe:work": [("u64", "sp_minus_0", "Q")], "probe:work__exit1": [("u64", "sp_minus_16", "Q")],
    "probe:work__tail2": [("u64", "sp_minus_0", "Q")],
}


class Trace(pd.PerfData):
    """Has those of FIELDS that are named, and two CPUs."""

    def __init__(self, *names, chains=False, **options):
        super().__init__(cpus=True, **options)
        self.by_name = {name: self.event(name, fields=pd.RAW, chains=chains, type=pd.TRACEPOINT,
                                         config=number) for number, name in enumerate(names, 1)}
        self.sections[TRACING_DATA] = self.tracing_data()
        self.sections[pd.CPU_COUNTS] = self.pack("II", 2, 2)
        self.mmap(-1, pd.KERNEL_START, 1 << 20, "[kernel.kallsyms]_text", pd.KERNEL_START)

    def format(self, name):
        lines = [f"name: {name.split(':')[1]}", f"ID: {self.by_name[name].config}", "format:"]
        layout = ""
        for type, field, letter in COMMON_FIELDS + FIELDS[name]:
            lines.append(f"\tfield:{type} {field};\toffset:{self.size(layout)};"
                         f"\tsize:{self.size(letter)};\tsigned:0;")
            lines += [""] * (field == "common_pid")
            layout += letter
        return "\n".join([*lines, "", 'print fmt: ""', ""]).encode()

    def size(self, layout):
        return struct.calcsize(self.order + layout)

    def tracing_data(self):
        def sized(text):
            return self.pack("Q", len(text)) + text

        return b"".join([
            b"\x17\x08\x44tracing0.6\0", bytes([self.order == ">", 8]), self.pack("I", 4096),
            b"header_page\0", sized(HEADER_PAGE), b"header_event\0", sized(b""),
            self.pack("II", 0, len(self.by_name)),
            *(name.split(":")[0].encode() + b"\0" + self.pack("I", 1) + sized(self.format(name))
              for name in self.by_name), self.pack("IIQ", 0, 0, 0)])

    def hit(self, name, *values, pid=7, stack=CODE, flags=0, **where):
        event = self.by_name[name]
        layout = "".join(letter for *_, letter in COMMON_FIELDS + FIELDS[name])
        self.sample(event, pid, stack, raw=self.pack(layout, event.config, flags, 0, pid, *values),
                    **where)


def kallsyms(path, names):
    """Puts each name 0x100 after the last, from CODE on. Returns an address within each."""
    path.write_text(f"{pd.KERNEL_START:x} T _text\n" + "".join(
        f"{CODE + 0x100 * index:x} T {name}\n" for index, name in enumerate([*names, "_etext"])))
    return {name: CODE + 0x100 * index + 0x10 for index, name in enumerate(names)}

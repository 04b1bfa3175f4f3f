"""Builds small perf.data files, for tests that need exact contents. Stock perf reads them.

    data = PerfData()
    clock = data.event("cpu-clock", chains=True)
    data.comm(7, "app")
    data.mmap(7, 0x1000, 0x1000, "/bin/app")
    data.sample(clock, 7, [0x1010, 0x1200], period=3)
    data.write(tmp_path / "perf.data")
"""

import struct
from dataclasses import dataclass

MMAP, LOST, COMM, EXIT, THROTTLE, UNTHROTTLE, FORK, READ, SAMPLE, MMAP2 = range(1, 11)
SWITCH = 14
ATTR, FINISHED_ROUND, FEATURE, COMPRESSED, COMPRESSED2 = 64, 68, 80, 81, 83
HARDWARE, SOFTWARE, TRACEPOINT = range(3)
(IP, TID, TIME, ADDR, SAMPLE_READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK,
 REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX,
 CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE) = (1 << bit for bit in range(24))
SAMPLE_LAYOUT = (IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD, SAMPLE_READ,
                 CALLCHAIN, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT, DATA_SRC, TRANSACTION,
                 REGS_INTR, PHYS_ADDR, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE, AUX)
TRAILER_LAYOUT = (TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER)
MISC_EXEC = MISC_SWITCH_OUT = MISC_MMAP_DATA = 1 << 13
MISC_PREEMPT = 1 << 14
TIME_ENABLED, TIME_RUNNING, FORMAT_ID, FORMAT_GROUP = 1, 2, 4, 8
KERNEL, USER = 1, 2
CONTEXT = {KERNEL: 2**64 - 128, USER: 2**64 - 512}
KERNEL_START = 0xffff800000000000
BUILD_ID, HOSTNAME, ARCH, CPU_COUNTS, EVENT_DESC, GROUP_DESC, SAMPLE_TIME = 2, 3, 6, 7, 12, 17, 21
MAGIC = 0x32454c4946524550
ENABLE_ON_EXEC, SAMPLE_ID_ALL, CONTEXT_SWITCH = 12, 18, 26
CONFIGS = {"cpu-clock": 0, "task-clock": 1, "page-faults": 2, "cs": 3, "off-cpu": 3, "dummy": 9}


@dataclass
class Event:
    name: object
    id: int
    type: int
    config: int
    sample_type: int
    read_format: int
    flags: tuple
    registers: int = 0


def padded(text, alignment=8):
    raw = text if isinstance(text, bytes) else text.encode()
    return raw + bytes(alignment - len(raw) % alignment)


def mode_of(address):
    return KERNEL if address >= KERNEL_START else USER


class PerfData:
    """Each record is a millisecond after the one before, unless it is given a time."""

    def __init__(self, big_endian=False, arch="x86_64", hostname="board", cpus=False, word_size=8,
                 attr_size=128):
        self.order = ">" if big_endian else "<"
        self.arch, self.hostname, self.cpus = arch, hostname, cpus
        self.events, self.groups, self.records, self.build_ids = [], [], [], []
        self.word_size, self.attr_size = word_size, attr_size
        self.sections = {}  # More feature sections, by number.
        self.time = 10**9

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def event(self, name, chains=False, fields=0, read_format=0, type=SOFTWARE, config=None,
              flags=()):
        """fields: more PERF_SAMPLE_* bits. flags: the numbers of attribute bits to set."""
        fields |= IDENTIFIER | IP | TID | TIME | PERIOD
        fields |= (CALLCHAIN if chains else 0) | (CPU if self.cpus else 0)
        event = Event(name, 100 + len(self.events), type,
                      CONFIGS.get(name, 0) if config is None else config, fields, read_format,
                      (SAMPLE_ID_ALL, *flags))
        self.events.append(event)
        return event

    def group(self, *members):
        self.groups.append((self.events.index(members[0]), len(members)))

    def build_id(self, path, hexadecimal, kernel=False):
        identity = bytes.fromhex(hexadecimal)
        body = self.pack("i20sB3x", -1, identity, len(identity)) + padded(path, 64)
        misc = 1 << 15 | (KERNEL if kernel else USER)
        self.build_ids.append(self.pack("IHH", 0, misc, 8 + len(body)) + body)

    def record(self, type, body, misc=0):
        self.records.append(self.pack("IHH", type, misc, 8 + len(body)) + body)

    def tick(self, time):
        self.time = self.time + 10**6 if time is None else time
        return self.time

    def identity(self, pid, tid, time, cpu, id):
        """The fields that samples and other records have in common."""
        return {TID: self.pack("ii", pid, tid or pid), TIME: self.pack("Q", self.tick(time)),
                CPU: self.pack("II", cpu, 0),
                **dict.fromkeys((ID, STREAM_ID, IDENTIFIER), self.pack("Q", id))}

    def sideband(self, type, body, pid, tid=None, misc=0, event=None, time=None, cpu=0):
        event = event or self.events[0]
        parts = self.identity(pid, tid, time, cpu, event.id)
        trailer = b"".join(parts[field] for field in TRAILER_LAYOUT if event.sample_type & field)
        self.record(type, body + (trailer if SAMPLE_ID_ALL in event.flags else b""), misc)

    def comm(self, pid, name, tid=None, **where):
        self.sideband(COMM, self.pack("ii", pid, tid or pid) + padded(name), pid, tid, **where)

    def mmap(self, pid, start, length, path, offset=0, misc=0, **where):
        """A pid of -1 maps the kernel or a module."""
        body = self.pack("iiQQQ", pid, max(pid, 0), start, length, offset) + padded(path)
        self.sideband(MMAP, body, pid, misc=misc | (KERNEL if pid < 0 else USER), **where)

    def fork(self, pid, tid, parent, **where):
        self.sideband(FORK, self.pack("iiiiQ", pid, parent, tid, parent, self.time), pid, tid,
                      **where)

    def exit(self, pid, tid=None, **where):
        self.sideband(EXIT, self.pack("iiiiQ", pid, 1, tid or pid, 1, self.time), pid, tid, **where)

    def switch(self, pid, misc=0, **where):
        """Onto the CPU, unless misc has MISC_SWITCH_OUT."""
        self.sideband(SWITCH, b"", pid, misc=misc, **where)

    def lost(self, count, **where):
        self.sideband(LOST, self.pack("QQ", self.events[0].id, count), 0, **where)

    def throttle(self, **where):
        self.sideband(THROTTLE, self.pack("QQQ", self.time, self.events[0].id, 0), 0, **where)

    def read(self, event, pid, tid, words, **where):
        """words: the counter, laid out as the event's read_format says."""
        self.sideband(READ, self.pack(f"ii{len(words)}Q", pid, tid, *words), pid, tid, event=event,
                      **where)

    def chain(self, addresses):
        entries, mode = [], None
        for address in addresses:
            if mode_of(address) != mode:
                mode = mode_of(address)
                entries.append(CONTEXT[mode])
            entries.append(address)
        return self.pack(f"{len(entries) + 1}Q", len(entries), *entries)

    def sample(self, event, pid, stack, period=1, tid=None, cpu=0, time=None, read=(), raw=b"",
               id=None, parts=()):
        """stack: an address, or several with the leaf first. Fields not in `parts` get filler."""
        stack = [stack] if isinstance(stack, int) else stack
        raw += bytes((4 - len(raw)) % 8)
        parts = self.identity(pid, tid, time, cpu, id or event.id) | {
            IP: self.pack("Q", stack[0]), PERIOD: self.pack("Q", period),
            SAMPLE_READ: self.pack(f"{len(read)}Q", *read), CALLCHAIN: self.chain(stack),
            RAW: self.pack("I", len(raw)) + raw, BRANCH_STACK: self.pack("4Q", 1, 16, 32, 0),
            AUX: self.pack("QQ", 8, 7), **dict.fromkeys((REGS_USER, STACK_USER), bytes(8)),
            **dict(parts)}
        self.record(SAMPLE, b"".join(parts.get(field, self.pack("Q", 1)) for field in SAMPLE_LAYOUT
                                     if event.sample_type & field), mode_of(stack[0]))

    def round(self):
        self.record(FINISHED_ROUND, b"")

    def compress(self, type=COMPRESSED, piece=100):
        """Puts the records so far into zstd records of either type, cut every `piece` bytes."""
        plain, self.records = b"".join(self.records), []
        blocks = [plain[at:at + 4096] for at in range(0, len(plain), 4096)]
        self.add_compressed(b"".join((len(block) << 3).to_bytes(3, "little") + block
                                     for block in blocks), type, piece)

    def add_compressed(self, blocks, type=COMPRESSED, piece=60000):
        """blocks: those of a zstd frame, which is left open as perf leaves it."""
        stream = b"\x28\xb5\x2f\xfd\x00\x38" + blocks
        for part in (stream[at:at + piece] for at in range(0, len(stream), piece)):
            self.record(type, part if type == COMPRESSED
                        else self.pack("Q", len(part)) + part + bytes(-len(part) % 8))
        self.sections[27] = self.pack("5I", 0, 1, 1, 1, 1 << 20)

    def attr(self, event):
        flags = sum(1 << (63 - bit if self.order == ">" else bit) for bit in event.flags)
        return self.pack("IIQQQQQ32xQ", event.type, self.attr_size, event.config, 1,
                         event.sample_type, event.read_format, flags,
                         event.registers).ljust(self.attr_size, b"\0")[:self.attr_size]

    def string(self, text):
        raw = padded(text, 64)
        return self.pack("I", len(raw)) + raw

    def features(self):
        sections = {HOSTNAME: self.string(self.hostname), ARCH: self.string(self.arch)}
        sections[EVENT_DESC] = self.pack("II", len(self.events), self.attr_size) + b"".join(
            self.attr(event) + self.pack("I", 1) + self.string(event.name)
            + self.pack("Q", event.id) for event in self.events)
        if self.groups:
            sections[GROUP_DESC] = self.pack("I", len(self.groups)) + b"".join(
                self.string("{anon_group}") + self.pack("II", *group) for group in self.groups)
        if self.build_ids:
            sections[BUILD_ID] = b"".join(self.build_ids)
        return dict(sorted((sections | self.sections).items()))

    def file_bytes(self):
        ids = b"".join(self.pack("Q", event.id) for event in self.events)
        attrs = b"".join(self.attr(event) + self.pack("QQ", 104 + 8 * index, 8)
                         for index, event in enumerate(self.events))
        data, features = b"".join(self.records), self.features()
        data_offset = 104 + len(ids) + len(attrs)
        table, at = b"", data_offset + len(data) + 16 * len(features)
        for section in features.values():
            table += self.pack("QQ", at, len(section))
            at += len(section)
        bitmap = sum(1 << number for number in features).to_bytes(32, "little")
        header = self.pack("9Q", MAGIC, 104, self.attr_size + 16, 104 + len(ids), len(attrs),
                           data_offset, len(data), 0, 0)
        longs = f"{32 // self.word_size}{'Q' if self.word_size == 8 else 'I'}"
        header += self.pack(longs, *struct.unpack("<" + longs, bitmap))
        return header + ids + attrs + data + table + b"".join(features.values())

    def pipe_bytes(self):
        opening = [(ATTR, self.attr(event) + self.pack("Q", event.id)) for event in self.events]
        opening += [(FEATURE, self.pack("Q", number) + section)
                    for number, section in self.features().items() if number != BUILD_ID]
        return self.pack("QQ", MAGIC, 16) + b"".join(
            [self.pack("IHH", type, 0, 8 + len(body)) + body for type, body in opening]
            + self.records)

    def write(self, path, pipe=False):
        path.write_bytes(self.pipe_bytes() if pipe else self.file_bytes())
        return path

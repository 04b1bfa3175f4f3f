"""Generated recordings of the kernel's allocators, and of loads and stores, which perf reads."""

from support import perfdata as pd

TRACING_DATA, NUMA_TOPOLOGY, MEMORY_TOPOLOGY = 1, 14, 22
RAW_EVENT, LOST_SAMPLES = 4, 13
CALL = pd.KERNEL_START + 0x1000

COMMON_FIELDS = [("unsigned short", "common_type", "H"), ("unsigned char", "common_flags", "B"),
                 ("unsigned char", "common_preempt_count", "B"), ("int", "common_pid", "i")]
# "W" is a word of the kernel's.
ALLOCATION = [("unsigned long", "call_site", "W"), ("const void *", "ptr", "W"),
              ("size_t", "bytes_req", "W"), ("size_t", "bytes_alloc", "W")]
FREE = ALLOCATION[:2]
PAGE_FREE = [("unsigned long", "pfn", "W"), ("unsigned int", "order", "I")]
PAGE = PAGE_FREE + [("unsigned int", "gfp_flags", "I"), ("int", "migratetype", "i")]
TRACEPOINTS = {"kmalloc": ALLOCATION, "kfree": FREE, "kmem_cache_alloc": ALLOCATION,
               "kmem_cache_free": FREE, "mm_page_alloc": PAGE, "mm_page_free": PAGE_FREE}
PAGE_FORMAT = ('"pfn=%lu gfp_flags=%s", REC->pfn, '
               '__print_flags(REC->gfp_flags, "|", {1, "GFP_KERNEL"}, {2, "__GFP_ZERO"})')
HEADER_PAGE = b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"


class Allocations(pd.PerfData):
    """Call sites are numbers: site 1 returns to CALL + 0x110, in site_1() of kallsyms()."""

    def __init__(self, tracepoints=TRACEPOINTS, **options):
        super().__init__(cpus=True, **options)
        self.tracepoints = tracepoints
        self.by_name = {name: self.event(f"kmem:{name}", fields=pd.RAW, chains=fields is PAGE,
                                         type=pd.TRACEPOINT, config=number)
                        for number, (name, fields) in enumerate(tracepoints.items(), 1)}
        self.sections[TRACING_DATA] = self.tracing_data()
        self.mmap(-1, pd.KERNEL_START, 1 << 20, "[kernel.kallsyms]_text", pd.KERNEL_START)
        self.comm(7, "app")
        self.comm(8, "other")

    def code(self, letter):
        return letter.replace("W", "Q" if self.word_size == 8 else "I")

    def format(self, name):
        lines, offset = [f"name: {name}", f"ID: {self.by_name[name].config}", "format:"], 0
        for type, field, letter in COMMON_FIELDS + self.tracepoints[name]:
            size = len(self.pack(self.code(letter), 0))
            lines.append(f"\tfield:{type} {field};\toffset:{offset};\tsize:{size};\tsigned:0;")
            lines += [""] * (field == "common_pid")
            offset += size
        printed = PAGE_FORMAT if self.tracepoints[name] is PAGE else '""'
        return "\n".join([*lines, "", f"print fmt: {printed}", ""]).encode()

    def tracing_data(self):
        def sized(text):
            return self.pack("Q", len(text)) + text

        return b"".join([
            b"\x17\x08\x44tracing0.6\0", bytes([self.order == ">", self.word_size]),
            self.pack("I", 4096), b"header_page\0", sized(HEADER_PAGE), b"header_event\0",
            sized(b""),
            self.pack("II", 0, 1), b"kmem\0", self.pack("I", len(self.tracepoints)),
            *(sized(self.format(name)) for name in self.tracepoints), self.pack("IIQ", 0, 0, 0)])

    def hit(self, name, *values, pid=7, stack=CALL, **where):
        event = self.by_name[name]
        layout = "".join(self.code(letter) for *_, letter in COMMON_FIELDS + self.tracepoints[name])
        self.sample(event, pid, stack, raw=self.pack(layout, event.config, 0, 0, pid, *values),
                    **where)

    def site(self, number):
        return (CALL + 0x100 * number + 0x10) % 2**(8 * self.word_size)

    def kmalloc(self, site, address, requested=24, allocated=32, name="kmalloc", **where):
        self.hit(name, self.site(site), address, requested, allocated, **where)

    def kfree(self, address, name="kfree", **where):
        self.hit(name, self.site(9), address, **where)

    def alloc_pages(self, site, frame, order=0, flags=1, type=0, **where):
        self.hit("mm_page_alloc", frame, order, flags, type,
                 stack=[CALL + 8, CALL + 0x100 * site + 0x10], **where)

    def free_pages(self, frame, order=0, **where):
        self.hit("mm_page_free", frame, order, **where)


def kallsyms(path):
    names = ["__alloc_pages", *(f"site_{number}" for number in range(1, 10)), "_etext"]
    path.write_text(f"{pd.KERNEL_START:x} T _text\n" + "".join(
        f"{CALL + 0x100 * index:x} T {name}\n" for index, name in enumerate(names)))
    return path


# The parts of PERF_SAMPLE_DATA_SRC, from the kernel's union perf_mem_data_src.
LOAD, STORE = 1 << 1, 1 << 2
(LEVEL_UNKNOWN, HIT, MISS, L1, FILL_BUFFER, L2, L3, LOCAL_RAM, REMOTE_RAM, REMOTE_RAM_2,
 REMOTE_CACHE, REMOTE_CACHE_2, IO, UNCACHED) = (1 << bit for bit in range(5, 19))
SNOOP_NONE, SNOOP_HIT, SNOOP_MISS, HITM = (1 << bit for bit in range(20, 24))
LOCKED, TLB_L1_HIT, REMOTE, PEER = 1 << 25, 0b1010 << 26, 1 << 37, 1 << 39
BLOCKED_BY_DATA, BLOCKED_BY_ADDRESS = 1 << 41, 1 << 42
CODE, DATA, SHARED = 0x400000, 0x600000, 0x700000


class Accesses(pd.PerfData):
    """Two nodes of two CPUs. Processes 7 and 8 have DATA each, and one file at SHARED."""

    def __init__(self, **options):
        super().__init__(cpus=True, **options)
        self.loads = self.event("cpu/mem-loads/P", type=RAW_EVENT,
                                fields=pd.ADDR | pd.WEIGHT | pd.DATA_SRC | pd.PHYS_ADDR)
        self.sections[pd.CPU_COUNTS] = self.pack("II", 4, 4)
        self.sections[NUMA_TOPOLOGY] = self.pack("I", 2) + b"".join(
            self.pack("IQQ", node, 1 << 20, 0) + self.string(cpus)
            for node, cpus in enumerate(["0-1", "2-3"]))
        self.sections[MEMORY_TOPOLOGY] = self.pack("3Q", 1, 1 << 30, 2) + b"".join(
            self.pack("4Q", node, 2, 2, 1 << node) for node in range(2))
        for pid in (7, 8):
            self.comm(pid, f"app{pid}")
            self.map(pid, CODE, "/nowhere/app", inode=5, protection=5)
            self.map(pid, DATA, "[heap]")
            self.map(pid, SHARED, "/dev/shm/ring", inode=6, flags=1)

    def map(self, pid, start, path, inode=0, protection=3, flags=2):
        body = self.pack("iiQQQIIQQII", pid, pid, start, 0x10000, 0, 8 if inode else 0, 0, inode, 0,
                         protection, flags) + pd.padded(path)
        self.sideband(pd.MMAP2, body, pid,
                      misc=pd.USER | (0 if protection & 4 else pd.MISC_MMAP_DATA))

    def access(self, address, source, pid=7, ip=CODE, weight=10, physical=0, **where):
        words = {pd.ADDR: address, pd.WEIGHT: weight, pd.DATA_SRC: source, pd.PHYS_ADDR: physical}
        self.sample(self.loads, pid, ip, **where,
                    parts={field: self.pack("Q", word) for field, word in words.items()})

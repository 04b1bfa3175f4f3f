"""A small stand-in for a vmlinux and a module, and recordings of them."""

from support.naming import Recording, build, symbols

TEXT, MODULE, SLIDE = 0xffffffff81000000, 0xffffffffc0000000, 0x1e00000
FUNCTIONS = ["first_function", "cold_function"]


def kernel_recording(text, offsets):
    recording = Recording()
    recording.load_kernel(text)
    return recording.hit(*(text + offset for offset in offsets))


def vmlinux(flags=""):
    flags += f" -nostdlib -static -fno-pie -mcmodel=kernel -Wl,-e0,-Ttext={TEXT:x}"
    return build("kernel.c", flags, name="vmlinux")


def vmlinux_recording(slide):
    table = symbols(vmlinux())
    return kernel_recording(table["_text"].address + slide,
                            [table[name].address - table["_text"].address for name in FUNCTIONS])


def module():
    return build("kernel.c", "-DMODULE -c", name="snd-pcm.ko")


def module_recording(path):
    """The kernel leaves out .init.text, so the next section of code follows .text."""
    recording = kernel_recording(TEXT, [])
    recording.mmap(-1, MODULE, 0x4000, path)
    return recording.hit(MODULE, MODULE + 0x40)

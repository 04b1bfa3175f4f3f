"""Shared C libraries other than glibc, and programs on them."""

import shutil
from collections import namedtuple
from pathlib import Path

from support import tools

# `root` holds lib/, for a board or for --symfs. `compiler` is the words that make a program on it.
Libc = namedtuple("Libc", "root compiler")

UCLIBC_CONFIG = """UCLIBC_HAS_THREADS_NATIVE=y HAVE_SHARED=y UCLIBC_CTOR_DTOR=y DO_C99_MATH=n
    UCLIBC_HAS_REGEX=n UCLIBC_HAS_CRYPT=n UCLIBC_HAS_NETWORK_SUPPORT=n MALLOC_STANDARD=y
    UCLIBC_SUSV2_LEGACY=y LDSO_PRELOAD_ENV_SUPPORT=y LDSO_RUNPATH=y UCLIBC_HAS_GLOB=n
    UCLIBC_HAS_SHADOW=n LDSO_GNU_HASH_SUPPORT=y UCLIBC_EXTRA_CFLAGS="-w"
    """.split()
# Keeps musl's dynamic linker from noting that aligned_alloc() is wrapped too.
REFUSE_ALIGNED = "--eval=obj/ldso/dynlink.lo: CPPFLAGS=-D__aligned_alloc_replaced=__malloc_replaced"


def specs(include, lib, linker, runtime):
    return (f"*cpp:\n+ -nostdinc -isystem {include} -isystem include%s\n\n"
            f"*link_libgcc:\n-L{lib}\n\n*libgcc:\n{runtime}\n\n"
            f"*startfile:\n{lib}/crt1.o {lib}/crti.o\n\n*endfile:\n{lib}/crtn.o\n\n"
            f"*link:\n+ -dynamic-linker {linker}\n\n")


def mips_musl():
    """Debian's MIPS libraries need an FPU, which the board lacks. This musl has the allocator of
    1.1.24, and like that release it refuses aligned blocks once malloc() is wrapped."""
    source, sysroot = tools.toolchains("source", "musl"), Path(tools.toolchains("sysroot", "mips"))
    cross, flags = tools.describe("mips", "CROSS"), ["-march=mips32", "-msoft-float"]
    runtime = sorted((tools.ROOT / "toolchains/runtime").glob("*.c"))
    linker = "/lib/ld-musl-mips-sf.so.1"

    def build(entry):
        work, lib = entry / "work", entry / "root/lib"
        work.mkdir()
        lib.mkdir(parents=True)
        tools.run(f"{cross}gcc", *flags, "-Os", "-fPIC", "-fvisibility=hidden", "-nostdinc",
                  "-isystem", sysroot / "include", "-c", *runtime, cwd=work)
        tools.run(f"{cross}ar", "rcs", entry / "libruntime.a", *work.glob("*.o"))
        tools.run(f"{source}/configure", "--target=mips-linux-gnu", "--disable-static",
                  "--disable-wrapper", "--with-malloc=oldmalloc", f"CC={cross}gcc",
                  f"CFLAGS={' '.join(flags)} -Os", f"LIBCC={entry}/libruntime.a", cwd=work)
        folders = [each for each in Path(source).glob("src/*") if each.name != "complex"]
        folders += [f"{source}/{name}" for name in ("crt", "ldso", "src/malloc/oldmalloc")]
        tools.make("lib/libc.so", "lib/crt1.o", "lib/crti.o", "lib/crtn.o", REFUSE_ALIGNED,
                   f"SRC_DIRS={' '.join(map(str, folders))}", cwd=work)
        shutil.copytree(work / "lib", entry / "lib")
        shutil.copy(work / "lib/libc.so", lib / Path(linker).name)
        shutil.rmtree(work)
        (entry / "specs").write_text(
            specs(sysroot / "include", entry / "lib", linker, entry / "libruntime.a"))

    inputs = repr((source, sysroot, flags, REFUSE_ALIGNED,
                   [each.read_bytes() for each in runtime])).encode()
    entry = tools.cached("musl-shared-mips", inputs, build)
    return Libc(entry / "root", [f"{cross}gcc", *flags, f"-specs={entry}/specs", "-no-pie"])


def native_uclibc():
    """Its programs run on this machine, and name their dynamic linker by its path in the cache."""
    package = tools.debian_binary("uclibc-source", "amd64", dependencies=False)
    headers = Path(tools.toolchains("sysroot", tools.native_arch())) / "include"

    def build(entry):
        source, include, lib = entry / "source", entry / "include", entry / "lib"
        source.mkdir()
        tools.run("tar", "-xf", next(package.glob("usr/src/*.tar.xz")), "--strip-components=1",
                  cwd=source)
        for each in source.rglob("mq_notify.c"):
            each.write_text("/* It needs sockets, which are left out. */\n")
        for folder in "linux", "asm", "asm-generic":
            shutil.copytree(headers / folder, include / folder)
        (source / "wanted").write_text("\n".join([
            *UCLIBC_CONFIG, f"TARGET_{tools.native_arch()}=y", f'KERNEL_HEADERS="{include}"',
            f'DEVEL_PREFIX="{entry}/"', f'RUNTIME_PREFIX="{entry}/"', ""]))
        tools.make("KCONFIG_ALLCONFIG=wanted", "alldefconfig", cwd=source)
        tools.make("install", "PREFIX=", cwd=source)
        shutil.rmtree(source)
        linker = next(lib.glob("ld*-uClibc.so.1"))
        (entry / "specs").write_text(specs(include, lib, linker, "libgcc.a%s"))

    entry = tools.cached("uclibc-shared", repr((package, UCLIBC_CONFIG)).encode(), build)
    return Libc(entry, ["gcc", f"-specs={entry}/specs", "-fno-pie", "-no-pie"])


def native_musl():
    root = tools.debian_binary("musl musl-dev", tools.native_arch(), dependencies=False)
    lib, include = (next(root.glob(f"usr/{name}/*-musl")) for name in ("lib", "include"))
    shared = next(root.glob("lib/*-musl/libc.so"))

    def build(entry):
        shutil.copytree(lib, entry / "lib", ignore=shutil.ignore_patterns("libc.*"))
        shutil.copy(shared, entry / "lib")
        (entry / "specs").write_text(
            specs(include, entry / "lib", entry / "lib/libc.so", "libgcc.a%s"))

    entry = tools.cached("musl-shared", bytes(root), build)
    return Libc(entry, ["gcc", f"-specs={entry}/specs", "-fno-pie", "-no-pie"])


def compile_program(libc, source, flags):
    """Like tools.compile_program(), for one source."""
    source = tools.PROGRAMS / source
    command = [*libc.compiler, str(source), *flags.split()]
    return tools.cached(source.stem, repr(command).encode() + source.read_bytes(),
                        lambda entry: tools.run(*command, "-o", entry / source.stem)) / source.stem

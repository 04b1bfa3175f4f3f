"""A shell for the board whose CPU Debian has no busybox for."""

from support import tools

# What `phost record --console` needs, as docs/remote.md lists it.
FEATURES = """STATIC LFS BUSYBOX FEATURE_INSTALLER SHOW_USAGE ASH SH_IS_ASH ASH_ECHO ASH_PRINTF
    ASH_TEST ASH_JOB_CONTROL FEATURE_SH_MATH CAT CHMOD DD GREP ID MD5SUM MKDIR MV RM RMDIR STTY TRUE
    UNAME BASE64 GUNZIP""".split()


def root(arch):
    """A root folder with /bin/sh and the commands beside it. Don't write there."""
    source = tools.debian_source("busybox")
    flags = f"@{tools.toolchains('sysroot', arch)}/flags"
    cross = tools.describe(arch, "CROSS")

    def build(entry):
        work = entry / "work"
        work.mkdir()

        def make(*goals, **options):
            tools.make("-C", source, f"O={work}", f"CROSS_COMPILE={cross}",
                       f"CC={cross}gcc {flags}", *goals, **options)

        make("allnoconfig")
        config = (work / ".config").read_text()
        for feature in FEATURES:
            config = config.replace(f"# CONFIG_{feature} is not set", f"CONFIG_{feature}=y")
        (work / ".config").write_text(config)
        make("oldconfig", input="\n" * 1000)
        make("install", f"CONFIG_PREFIX={entry}/root")

    return tools.cached(f"busybox-{arch}", repr((source, flags, FEATURES)).encode(), build) / "root"

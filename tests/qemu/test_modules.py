"""Kernel modules that come and go during a recording, on the ARM board."""

import collections
import re
from pathlib import Path

from support import naming, tools
from support.builds import symfs

ROUNDS = [("md4", 100), ("wp512", 100), ("md4", 1500), ("wp512", 300)]


def test_a_hit_in_a_module_has_that_modules_name_or_none(phost, board, tmp_path):
    arm = board("armv7", fresh=True, icount=2)
    image = Path(tools.toolchains("debian", "image", "armhf",
                                  tools.describe("armv7", "KERNEL_PACKAGE")))
    files = {name: next(image.rglob(f"{name}.ko"))
             for name in ("af_alg", "algif_hash", "md4", "wp512")}
    for file in [*files.values(), tools.compile_program("armv7", "kernel_hash.c")]:
        arm.put(file)
    arm.sh("insmod af_alg.ko; insmod algif_hash.ko")
    script = "; ".join(f"insmod {name}.ko; kernel_hash {name} {milliseconds}; rmmod {name}"
                       for name, milliseconds in ROUNDS)
    arm.run("ptarget", "record", "-e", "cpu-clock", "--", "sh", "-ec", script)
    capture = arm.get("ptarget.cap", tmp_path / "ptarget.cap")
    functions = {name: set(naming.symbols(files[name])) for name in ("md4", "wp512")}

    def named_hits(root):
        printed = phost("script", "-i", capture, "-F", "comm,pid,ip,sym,dso", *symfs(root)).stdout
        named = collections.Counter()
        for comm, pid, name, module in re.findall(
                r"^ *(md4|wp512) +(\d+) +bf\w{6} (\S+) \(\[(\w+)\]\)", printed, re.M):
            assert module in (comm, "af_alg", "algif_hash", "unknown")
            if module == comm and name != "[unknown]":
                assert name in functions[module]
                named[pid] += 1
            assert module != "unknown" or name == "[unknown]"
        return len(named)

    # The long round at least is named by the agent, and the others by the files, as is advised.
    (tmp_path / "empty").mkdir()
    assert named_hits(tmp_path / "empty") >= 1
    assert named_hits(arm.root / "job") == len(ROUNDS)

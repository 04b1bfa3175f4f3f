#!/bin/sh
# Each recording at three lengths, since the length chooses the view.
PYTHONPATH=tests exec /usr/bin/python3 - "$1" <<'PYTHON'
import sys
from pathlib import Path

from support import staged

for name, data in (("chains", staged.split(cpus=True)), ("tracepoint", staged.tracepoint()),
                   ("swapped", staged.split(big_endian=True))):
    for extra in range(3):
        Path(sys.argv[1], f"{name}{extra}").write_bytes(data.file_bytes() + bytes(extra))
PYTHON

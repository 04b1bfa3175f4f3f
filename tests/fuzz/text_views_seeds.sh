#!/bin/sh
# Each recording at several lengths, since the length chooses the view.
PYTHONPATH=tests exec /usr/bin/python3 - "$1" <<'PYTHON'
import sys
import tempfile
from pathlib import Path

from support import schedules, staged, traces

for name, data in (("chains", staged.split(cpus=True)), ("tracepoint", staged.tracepoint()),
                   ("swapped", staged.split(big_endian=True))):
    for extra in range(3):
        Path(sys.argv[1], f"{name}{extra}").write_bytes(data.file_bytes() + bytes(extra))

trace = traces.Trace(*traces.FIELDS, chains=True)
for turn in range(3):
    for name, fields in traces.FIELDS.items():
        trace.hit(name, *(b"app" if letter == "16s" else 7 * (turn % 2) + at % 2
                          for at, (*_, letter) in enumerate(fields)))
    trace.lost(1)
for extra in range(10):
    Path(sys.argv[1], f"trace{extra}").write_bytes(trace.file_bytes() + bytes(extra))

with tempfile.TemporaryDirectory() as folder:
    story = schedules.Story(Path(folder))
    story.cycles(6)
    story.preempted_cycle(10)
    story.interrupt(1)
    story.locked_cycle()
    story.gap(5)
    story.cycles(2)
for extra in range(2):
    Path(sys.argv[1], f"schedule{extra}").write_bytes(story.file_bytes() + bytes(extra))
PYTHON

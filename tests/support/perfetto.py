"""Reads a Perfetto trace by the field numbers of its schema, perfetto_trace.proto."""

from collections import Counter, defaultdict


def fields(data):
    """A message's values by their field numbers. The last of a single field is `[-1]`."""
    found, at = defaultdict(list), 0

    def number():
        nonlocal at
        value = shift = 0
        while True:
            value, shift, at = value | (data[at] & 0x7f) << shift, shift + 7, at + 1
            if data[at - 1] < 0x80:
                return value

    while at < len(data):
        key, value = number(), number()
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        found[key >> 3].append(value)
    return found


def messages(parent, number):
    return [fields(each) for each in parent[number]]


class Trace:
    """runs: (start, end, tid) by CPU, without the idle task. slices: (start, end, name) by the name
    of their track. wakeups: (time, waker, tid). stacks: counts of samples. threads: names."""

    def __init__(self, path):
        self.runs, self.slices = defaultdict(list), defaultdict(list)
        self.wakeups, self.stacks, self.threads = [], Counter(), {}
        self._running, self._tracks, self._open = {}, {}, {}
        self._names, self._frames, self._callstacks = {}, {}, {}
        takers = {1: self._take_bundle, 2: self._take_tree, 11: self._take_event,
                  12: self._take_interned, 60: self._take_track, 66: self._take_sample}
        for packet in messages(fields(path.read_bytes()), 1):
            for number, take in takers.items():
                for message in messages(packet, number):
                    take(message, packet)
        for slices in self.slices.values():
            slices.sort()

    def _take_bundle(self, bundle, _):
        cpu = bundle[1][-1]
        for event in messages(bundle, 2):
            time = event[1][-1]
            for switch in messages(event, 4):
                start, tid = self._running.get(cpu, (0, 0))
                assert tid == switch[2][-1] and time >= start
                self.runs[cpu] += [(start, time, tid)] * bool(tid)
                self._running[cpu] = time, switch[6][-1]
            self.wakeups += [(time, event[2][-1], each[2][-1]) for each in messages(event, 20)]

    def _take_tree(self, tree, _):
        self.threads |= {each[1][-1]: each[2][-1].decode() for each in messages(tree, 2)}

    def _take_track(self, track, _):
        self._tracks[track[1][-1]] = b"".join(track[2]).decode()

    def _take_event(self, event, packet):
        track, time = event[11][-1], packet[8][-1]
        if event[9] == [1]:
            self._open[track] = time, event[23][-1].decode()
        else:
            start, name = self._open.get(track)
            self.slices[self._tracks[track]].append((start, time, name))

    def _take_interned(self, interned, _):
        self._names |= {each[1][-1]: each[2][-1].decode() for each in messages(interned, 5)}
        self._frames |= {each[1][-1]: self._names[each[2][-1]] for each in messages(interned, 6)}
        self._callstacks |= {each[1][-1]: ";".join(self._frames[frame] for frame in each[2])
                             for each in messages(interned, 7)}

    def _take_sample(self, sample, _):
        self.stacks[self._callstacks[sample[4][-1]]] += 1

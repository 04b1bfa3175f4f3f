"""The packets of docs/stream.md, as far as it takes to watch a line or to play an agent."""

import re

PACKET = re.compile(rb"\xf5[^\xf5\xf6]*\xf6")
KEY, END, ACK = 1, 3, 4


def body_of(packet):
    return re.sub(rb"\xf7(.)", lambda found: bytes([found[1][0] ^ 0x40]), packet[1:-1], flags=re.S)


def type_of(packet):
    return body_of(packet)[0] & 0x7f


def sequence_of(packet):
    value = 0
    for index, byte in enumerate(body_of(packet)[3:]):
        value |= (byte & 0x7f) << 7 * index
        if byte < 0x80:
            return value


def types_in(line_bytes):
    return {type_of(packet) for packet in PACKET.findall(bytes(line_bytes))}


def acknowledged_in(answers):
    return max((sequence_of(each) for each in PACKET.findall(answers) if type_of(each) == ACK),
               default=0)


def damage_middle_packet(path):
    """Spoils exactly one packet of a capture file: a letter can't be a delimiter or an escape."""
    capture = bytearray(path.read_bytes())
    at = next(at for at in range(len(capture) // 2, len(capture)) if capture[at:at + 1].isalpha())
    capture[at] ^= 0x20
    path.write_bytes(capture)

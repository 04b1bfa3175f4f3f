"""The packets of docs/stream.md, as far as it takes to watch a line or to play an agent."""

import re
import zlib

PACKET = re.compile(rb"\xf5[^\xf5\xf6]*\xf6")
KEY, PROBE, END, ACK = 1, 2, 3, 4
HEARD, NEED_KEY = 0x80, 4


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


def payload_of(packet):
    return re.sub(rb"^...[\x80-\xff]*.", b"", body_of(packet)[:-4], flags=re.S)


def following(packet, type, sequence, payload):
    """Another packet of the same stream, from an agent that hears the desk."""
    body = bytes([type | HEARD]) + body_of(packet)[1:3]
    while sequence > 0x7f:
        body, sequence = body + bytes([sequence & 0x7f | 0x80]), sequence >> 7
    body += bytes([sequence]) + payload
    body += zlib.crc32(body).to_bytes(4, "little")
    return b"\xf5%s\xf6" % re.sub(rb"[\x00-\x1f\xf5-\xf7]",
                                  lambda found: bytes([0xf7, found[0][0] ^ 0x40]), body)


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

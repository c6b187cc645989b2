"""The building blocks of docs/reference/formats.md, from that page alone, and damage for a decoder."""

import random
import struct
import zlib
from fractions import Fraction


def exact(value):
    units, low = int(Fraction(value) * 2 ** (64 * 72)), -72 if value else 0
    while units and units % 2**64 == 0:
        units, low = units >> 64, low + 1
    count = -(-units.bit_length() // 64)
    return struct.pack("<bB", low, count) + units.to_bytes(8 * count, "little")


def text(label):
    return struct.pack("<BQ", 3, len(label.encode())) + label.encode()


def spread(units, *sums):
    return struct.pack("<Q", units) + b"".join(map(exact, sums))


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


def alterations(stored):
    """Seeded changes to the body, each with its checksum repaired so that the decoder reads on."""
    chance = random.Random(0)
    for _ in range(3000):
        body, place = bytearray(stored[:-4]), chance.randrange(6, len(stored) - 4)
        patch = chance.choice([bytes([chance.randrange(6)]), chance.randbytes(1), b"\xff" * 8, b""])
        body[place : place + chance.choice([len(patch), 0, 1])] = patch
        yield sealed(bytes(body))

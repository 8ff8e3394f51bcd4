"""Turns the GNU unique symbols of 64-bit ELF files into plain global ones, in place.

The loader keeps one definition of a unique symbol for a whole process. A second C++ library, such
as the wheel's beside an application's own, would so share some of its state with the first, and
its streams would crash.
"""

import struct
import sys
from pathlib import Path

DYNAMIC_SYMBOLS, SYMBOL_BYTES, INFO_OFFSET = 11, 24, 4
GLOBAL, UNIQUE = 1, 10


def unshare(file: Path) -> None:
    data = bytearray(file.read_bytes())
    (sections_at,) = struct.unpack_from("<Q", data, 0x28)
    section_bytes, sections = struct.unpack_from("<HH", data, 0x3A)
    for section in range(sections):
        header = sections_at + section * section_bytes
        _, kind, _, _, start, size = struct.unpack_from("<IIQQQQ", data, header)
        if kind != DYNAMIC_SYMBOLS:
            continue
        for info in range(start + INFO_OFFSET, start + size, SYMBOL_BYTES):
            if data[info] >> 4 == UNIQUE:
                data[info] = GLOBAL << 4 | data[info] & 0xF
    file.write_bytes(data)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        unshare(Path(name))

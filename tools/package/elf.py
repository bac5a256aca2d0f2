"""Edits the dynamic section of an x86-64 ELF file in place. Nothing moves, so a string can only shrink."""

import struct
from collections.abc import Iterator, Mapping

NEEDED, SONAME, RPATH, RUNPATH = 1, 14, 15, 29
DYNAMIC, DYNSYM, VERNEED = 6, 11, 0x6FFFFFFE
WEAK, GNU_UNIQUE = 2, 10


class Elf:
    def __init__(self, content: bytes) -> None:
        if not content.startswith(b"\x7fELF\x02\x01"):
            raise ValueError("not a 64-bit little-endian ELF file")
        self.content = bytearray(content)
        start, size, count = struct.unpack_from("<Q10xHH", content, 0x28)
        headers = [struct.unpack_from("<4xI16xQQII", content, start + n * size) for n in range(count)]
        # By type: offset, size, linked section, count of entries.
        self._sections = {header[0]: header[1:] for header in headers}
        self._strings: int = headers[self._sections[DYNAMIC][2]][1]

    def needed(self) -> list[str]:
        return [self._string(value) for _, tag, value in self._dynamic() if tag == NEEDED]

    def rename_libraries(self, names: Mapping[str, str]) -> None:
        """Wherever this file names itself or what it needs."""
        places = [value for _, tag, value in self._dynamic() if tag in (NEEDED, SONAME)]
        at, _, _, count = self._sections.get(VERNEED, (0, 0, 0, 0))
        for _ in range(count):
            file, step = struct.unpack_from("<4xI4xI", self.content, at)
            places.append(file)
            at += step
        for place in places:
            if name := names.get(self._string(place)):
                self._replace_string(place, name)

    def set_search_path(self, path: str) -> None:
        """As an RPATH, which comes before LD_LIBRARY_PATH and also serves the libraries that have none."""
        for at, tag, value in self._dynamic():
            if tag in (RPATH, RUNPATH):
                struct.pack_into("<q", self.content, at, RPATH)
                self._replace_string(value, path)

    def weaken_unique_symbols(self) -> None:
        """The loader shares a unique symbol among all libraries of a process, however privately they were loaded."""
        start, size, _, _ = self._sections[DYNSYM]
        for info in range(start + 4, start + size, 24):
            if self.content[info] >> 4 == GNU_UNIQUE:
                self.content[info] = WEAK << 4 | self.content[info] & 0xF

    def _dynamic(self) -> Iterator[tuple[int, int, int]]:
        start, size, _, _ = self._sections[DYNAMIC]
        for at in range(start, start + size, 16):
            tag, value = struct.unpack_from("<qQ", self.content, at)
            yield at, tag, value

    def _string(self, offset: int) -> str:
        start = self._strings + offset
        return self.content[start : self.content.index(0, start)].decode()

    def _replace_string(self, offset: int, text: str) -> None:
        if len(text) > len(old := self._string(offset)):
            raise ValueError(f"{text} is longer than {old}")
        start = self._strings + offset
        self.content[start : start + len(text) + 1] = text.encode() + b"\0"

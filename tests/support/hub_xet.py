"""The storage behind Xet, by its specification: https://huggingface.co/docs/xet.

A client cuts files into chunks, and sends the new ones packed in xorbs. Then it sends a shard,
which lists each file as runs of chunks (terms). Files are put together here and checked against
their SHA-256; Xet's own BLAKE3 hashes are taken on trust. Queries for other clients' chunks find
nothing, so a client saves only on what it has sent itself.
"""

import struct
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .hub_store import sha256

_ENTRY = 48
_VERIFIED, _WITH_SHA256 = 1 << 31, 1 << 30


class Term(NamedTuple):
    xorb: str
    size: int
    start: int
    end: int


class Xorb:
    """Chunks, each after a header. `offsets` has the start of each, and the end of the last."""

    def __init__(self, content):
        self.content, self.offsets = content, [0]
        while (at := self.offsets[-1]) < len(content):
            self.offsets.append(at + 8 + int.from_bytes(content[at + 1 : at + 4], "little"))

    def chunk(self, index):
        stored = self.content[self.offsets[index] : self.offsets[index + 1]]
        scheme, size = stored[4], int.from_bytes(stored[5:8], "little")
        if scheme == 0:
            return stored[8:]
        plain = pa.decompress(stored[8:], size, "lz4", asbytes=True)
        if scheme == 1:
            return plain
        regrouped = np.empty(size, np.uint8)
        regrouped[np.argsort(np.arange(size) % 4, kind="stable")] = np.frombuffer(plain, np.uint8)
        return regrouped.tobytes()


class XetStore:
    def __init__(self):
        self.xorbs = {}
        #: By a file's Xet hash.
        self.terms = {}
        #: Each file's Xet hash, by its SHA-256.
        self.hashes = {}

    def content(self, file):
        return b"".join(
            self.xorbs[term.xorb].chunk(index)
            for term in self.terms[file]
            for index in range(term.start, term.end)
        )

    def register(self, shard):
        """Learn a shard's files. Raises `LookupError` if one can't be put together."""
        entries = (shard[at : at + _ENTRY] for at in range(_ENTRY, len(shard), _ENTRY))
        while (header := next(entries))[:32] != b"\xff" * 32:
            file, (flags, count) = _hex(header), struct.unpack_from("<2I", header, 32)
            found = [next(entries) for _ in range(count * (2 if flags & _VERIFIED else 1))]
            self.terms[file] = [
                Term(_hex(entry), *struct.unpack_from("<3I", entry, 36)) for entry in found[:count]
            ]
            digest = sha256(self.content(file))
            if flags & _WITH_SHA256 and _hex(next(entries)) != digest:
                raise LookupError("The chunks don't add up to the file")
            self.hashes[digest] = file

    def reconstruction(self, file, first, last, url):
        """Where the bytes from `first` to `last` are, or None if the file ends before them."""
        terms, xorbs, skipped, position = [], {}, 0, 0
        for xorb, size, start, end in self.terms[file]:
            if position + size <= first:
                skipped += size
            elif position <= last:
                chunks, offsets = {"start": start, "end": end}, self.xorbs[xorb].offsets
                span = {"start": offsets[start], "end": offsets[end] - 1}
                terms.append({"hash": xorb, "unpacked_length": size, "range": chunks})
                xorbs.setdefault(xorb, []).append(
                    {"url": f"{url}/{xorb}", "ranges": [{"chunks": chunks, "bytes": span}]}
                )
            position += size
        found = {"offset_into_first_range": first - skipped, "terms": terms, "xorbs": xorbs}
        return found if terms else None


def _hex(entry):
    """Xet writes a hash as four little-endian words."""
    return "".join(f"{word:016x}" for word in struct.unpack_from("<4Q", entry))

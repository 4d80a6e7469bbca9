"""Copying the pixels and the colour profile out of a JPEG, PNG or WebP file, without decoding.

Each format has an allow-list, so whatever else a file holds is dropped, known to us or not.
"""

import re
import struct
import zlib
from collections.abc import Iterator

_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_START_OF_SCAN, _END_OF_IMAGE = 0xDA, 0xD9
_APP0, _APP2, _APP14 = 0xE0, 0xE2, 0xEE
#: Frame headers, coding tables, the restart interval and scans (ITU-T T.81, table B.1).
_JPEG_CODING = {*range(0xC0, 0xD0), 0xDA, 0xDB, 0xDC, 0xDD} - {0xC8}
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT"}
_WEBP_PROFILE_FLAG, _WEBP_ALPHA_FLAG = 0x20, 0x10


def stripped(content: bytes) -> bytes | None:
    """The same image with nothing else in it, or None if it has to be encoded anew for that."""
    if content.startswith(b"\xff\xd8"):
        return b"".join(_jpeg_pieces(content))
    if content.startswith(_PNG_SIGNATURE):
        return b"".join(_png_pieces(content))
    if content.startswith(b"RIFF") and content[8:12] == b"WEBP":
        return _webp(content)
    return None


def _jpeg_pieces(content: bytes) -> Iterator[bytes]:
    yield content[:2]
    found = _JPEG_MARKER.search(content, 2)
    while found and (marker := found[0][1]) != _END_OF_IMAGE:
        start = found.end()
        end = start + max(2, int.from_bytes(content[start : start + 2]))
        if body := _jpeg_segment(marker, content[start + 2 : end]):
            yield found[0] + (len(body) + 2).to_bytes(2) + body
        found = _JPEG_MARKER.search(content, end)
        if marker == _START_OF_SCAN:
            yield content[end : found.start() if found else None]
    if found:
        yield found[0]


def _jpeg_segment(marker: int, body: bytes) -> bytes | None:
    """What to keep of a segment. The JFIF and Adobe headers tell a decoder the colour space."""
    if marker in _JPEG_CODING or (marker == _APP2 and body.startswith(b"ICC_PROFILE\0")):
        return body
    if marker == _APP0 and body.startswith(b"JFIF\0") and len(body) >= 14:
        return body[:12] + b"\0\0"  # a thumbnail of 0 × 0
    if marker == _APP14 and body.startswith(b"Adobe"):
        return body[:12]
    return None


def png_pixel_data(content: bytes) -> bytes:
    """A PNG's zlib stream."""
    return b"".join(piece[8:-4] for piece in _png_pieces(content) if piece[4:8] == b"IDAT")


def _png_pieces(content: bytes) -> Iterator[bytes]:
    yield _PNG_SIGNATURE
    start = len(_PNG_SIGNATURE)
    while start < len(content) and (kind := content[start + 4 : start + 8]) != b"IEND":
        end = start + 12 + int.from_bytes(content[start : start + 4])
        if kind in _PNG_CHUNKS:
            yield content[start:end]
        elif kind == b"iCCP":  # its name is free text
            profile = content[start + 8 : end - 4].partition(b"\0")[2]
            yield _png_chunk(kind, b"ICC Profile\0" + profile)
        start = end
    yield _png_chunk(b"IEND", b"")


def _png_chunk(kind: bytes, body: bytes) -> bytes:
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def _webp(content: bytes) -> bytes | None:
    chunks: dict[bytes, bytes] = {}
    start, stop = 12, min(len(content), 8 + int.from_bytes(content[4:8], "little"))
    while start + 8 <= stop:
        kind, size = struct.unpack_from("<4sI", content, start)
        chunks.setdefault(kind, content[start + 8 : start + 8 + size])
        start += 8 + size + size % 2
    kinds = [kind for kind in (b"ICCP", b"ALPH", b"VP8 ", b"VP8L") if kind in chunks]
    if b"VP8 " not in kinds and b"VP8L" not in kinds:
        return None  # an animation
    body = b"".join(_riff_chunk(kind, chunks[kind]) for kind in kinds)
    if len(kinds) > 1 and (header := chunks.get(b"VP8X")):
        flags = header[0] & (_WEBP_PROFILE_FLAG | _WEBP_ALPHA_FLAG)
        body = _riff_chunk(b"VP8X", bytes([flags, 0, 0, 0]) + header[4:10]) + body
    return _riff_chunk(b"RIFF", b"WEBP" + body)


def _riff_chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)

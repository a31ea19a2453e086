"""JSON values and arrays in one ZIP file, sealed with a checksum.

Nothing is compressed, so a file cannot ask for much more memory than its own size.
"""

from __future__ import annotations

import hashlib
import io
import json
import math
import os
import zipfile
from typing import Any, BinaryIO

import numpy as np

from distboost._util.limits import check_limit
from distboost._util.saved import require, structure

#: Rises whenever an older release would misread a new file. Every earlier one stays readable.
VERSION = 2
MAX_FILE_BYTES = 2**31 - 2**20
MAX_JSON_BYTES = 2**27

_HEADER, _MODEL, _ARRAYS = _MEMBERS = ("distboost.json", "model.json", "arrays.bin")
_DTYPES = ("<f8", "<i8", "<i4", "|u1")
#: Where a ZIP file has the name of its first member.
_NAME = slice(30, 30 + len(_HEADER))
_SEAL = 2 * hashlib.sha256().digest_size
_DAMAGED = "The file is damaged: it was cut short or altered after it was saved."


def pack(model: dict[str, Any], release: str) -> bytes:
    """The file's bytes, which are the same whenever the content is."""
    chunks: list[Any] = []

    def set_aside(array: Any) -> dict[str, Any]:
        dtype = array.dtype.newbyteorder("<") if isinstance(array, np.ndarray) else None
        if dtype is None or dtype.str not in _DTYPES:
            raise TypeError(f"A saved model cannot hold {array!r}.")
        chunks.append(np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8))
        return {"$array": dtype.str, "shape": array.shape}

    text = json.dumps(model, default=set_aside, allow_nan=False, separators=(",", ":"))
    check_limit(len(text), MAX_JSON_BYTES, "The model's description", "bytes")
    check_limit(len(text) + sum(map(len, chunks)) + 1024, MAX_FILE_BYTES, "The model", "bytes")
    return seal(json.dumps({"format": VERSION, "release": release}), text, b"".join(chunks))


def seal(*members: str | bytes) -> bytes:
    """The archive's comment, its last bytes, is the SHA-256 of all before it."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in zip(_MEMBERS, members, strict=True):
            archive.writestr(zipfile.ZipInfo(name), content)
        archive.comment = bytes(_SEAL)
    # In place, as a covariance can take hundreds of megabytes.
    with buffer.getbuffer() as view:
        view[-_SEAL:] = _digest(view[:-_SEAL])
    return buffer.getvalue()


def unpack(stream: BinaryIO) -> Any:
    """What `pack` was given. Anything else raises ValueError."""
    content = _read(stream)
    with _opened(content) as archive:
        _check_version(_parse(_member(archive, _HEADER, 1024)))
        if _digest(memoryview(content)[:-_SEAL]) != content[-_SEAL:]:
            raise ValueError(_DAMAGED)
        text = _member(archive, _MODEL, MAX_JSON_BYTES)
        arrays = _Arrays(_member(archive, _ARRAYS, MAX_FILE_BYTES))
    model = _parse(text, object_hook=arrays.restore)
    require(not arrays.rest, _ARRAYS)
    return model


def _digest(body: bytes | memoryview) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()


def _read(stream: BinaryIO) -> bytes:
    first = stream.read(_NAME.stop)
    if not isinstance(first, bytes):
        raise ValueError('The file must be opened in binary mode, "rb".')
    if first[:1] == b"\x80":
        raise ValueError(
            "This is a pickle, not a file from save(). If you trust it, use pickle or joblib."
        )
    if not first.startswith(b"PK") or first[_NAME] != _HEADER.encode():
        raise ValueError("This is not a saved distboost model, or its beginning is damaged.")
    if stream.seekable():
        here = stream.tell()
        check_limit(stream.seek(0, os.SEEK_END), MAX_FILE_BYTES, "The file", "bytes")
        stream.seek(here)
    chunks, size = [first], len(first)
    while chunk := stream.read(2**20):
        chunks.append(chunk)
        size += len(chunk)
        check_limit(size, MAX_FILE_BYTES, "The file", "bytes or more")
    return b"".join(chunks)


def _opened(content: bytes) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError):
        raise ValueError(_DAMAGED) from None


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in archive.namelist():
        raise ValueError(_DAMAGED)
    member = archive.getinfo(name)
    if member.compress_type != zipfile.ZIP_STORED or member.flag_bits:
        raise ValueError(_DAMAGED)
    check_limit(member.file_size, limit, f"The file's {name}", "bytes")
    try:
        return archive.read(member)
    except (zipfile.BadZipFile, EOFError, ValueError, OverflowError):
        raise ValueError(_DAMAGED) from None


def _parse(text: bytes, **options: Any) -> Any:
    try:
        return json.loads(text, parse_constant=lambda name: require(False, name), **options)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        raise ValueError(_DAMAGED) from None


def _check_version(header: Any) -> None:
    version = structure(header.get("format") if isinstance(header, dict) else None, int, "format")
    require(version > 0, "format")
    if version > VERSION:
        raise ValueError(
            f"The file has format {version}, from a newer distboost ({header.get('release')!r}); "
            f"this one reads up to format {VERSION}. Upgrade distboost to open it."
        )


class _Arrays:
    """Hands out the bytes in the order in which the JSON asks for them, each only once."""

    def __init__(self, content: bytes) -> None:
        self.rest = memoryview(content)

    def restore(self, entry: dict[str, Any]) -> Any:
        # A column may be named "$array" too, but never maps to text.
        if type(entry.get("$array")) is not str:
            return entry
        shape = structure(entry.get("shape"), tuple[int, ...], "shape")
        require(entry["$array"] in _DTYPES and len(shape) <= 3, "$array")
        require(all(0 <= length <= MAX_FILE_BYTES for length in shape), "shape")
        dtype = np.dtype(entry["$array"])
        size = math.prod(shape) * dtype.itemsize
        require(size <= len(self.rest), "shape")
        own, self.rest = self.rest[:size], self.rest[size:]
        return np.frombuffer(own, dtype).reshape(shape)

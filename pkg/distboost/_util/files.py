"""Writing a file so that a failure leaves the old one whole."""

from __future__ import annotations

import os
import secrets
import stat
from pathlib import Path
from typing import BinaryIO

#: A path, or a file that is open in binary mode.
File = str | os.PathLike[str] | BinaryIO


def write_bytes(file: File, content: bytes) -> None:
    """As ``open(path, "wb")`` would, through links and keeping permissions, but all or nothing."""
    if not isinstance(file, str | os.PathLike):
        file.write(content)
        return
    path = os.path.expanduser(file)
    try:
        _write(path, content)
    except OSError as error:
        # The user knows nothing of the temporary file.
        raise OSError(error.errno, error.strerror or str(error), path) from None


def _write(path: str, content: bytes) -> None:
    try:
        # Opening without truncation refuses folders and files that may not be written.
        descriptor = os.open(path, os.O_WRONLY | getattr(os, "O_BINARY", 0))
    except FileNotFoundError:
        if not os.path.basename(path):
            raise
        old = None
    else:
        with open(descriptor, "wb") as existing:
            old = os.fstat(descriptor)
            if not stat.S_ISREG(old.st_mode):  # A pipe or a device must not be replaced.
                existing.write(content)
                return
    _replace(Path(os.path.realpath(path)), content, old)


def _replace(target: Path, content: bytes, old: os.stat_result | None) -> None:
    temporary = target.with_name(f".distboost-{secrets.token_hex(8)}.tmp")
    mode = 0o666 if old is None else 0o600
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as new:
            new.write(content)
            new.flush()
            os.fsync(new.fileno())
        if old is not None:
            _copy_permissions(old, temporary)
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_permissions(old: os.stat_result, path: Path) -> None:
    mode, new = stat.S_IMODE(old.st_mode), path.stat()
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        try:
            os.chown(path, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # Another group must not inherit the old one's access.
    path.chmod(mode)

"""Temporary files."""

from __future__ import annotations

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def temporary_space() -> Iterator[None]:
    """Around writes to the temporary folder, so that running out of room says where."""
    try:
        yield
    except OSError as error:
        # The temporary files have no names, so an error that names one is about another.
        if error.errno not in _NO_ROOM or error.filename:
            raise
        raise OSError(
            error.errno,
            f"{error.strerror}: the temporary folder {tempfile.gettempdir()} has no room left. "
            "Set TMPDIR to a folder with more, before Python starts.",
        ) from None

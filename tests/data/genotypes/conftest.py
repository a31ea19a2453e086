import itertools

import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a fileset by the format's definition: two bits a call, four people a byte."""
    numbers = itertools.count()

    def write(calls, bim, fam="F{0} P{0} 0 0 1 -9"):
        prefix = tmp_path / f"set{next(numbers)}"
        calls = np.column_stack(calls)
        bits = np.select([calls == 2, calls == 1, calls == 0], [0, 2, 3], 1).T
        bits = np.pad(bits, ((0, 0), (0, -len(calls) % 4))).reshape(calls.shape[1], -1, 4)
        packed = (bits << [0, 2, 4, 6]).sum(axis=2).astype(np.uint8)
        prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())
        lines = [fam.format(i, i // 4) for i in range(len(calls))]
        prefix.with_suffix(".fam").write_text("\n".join(lines) + "\n")
        prefix.with_suffix(".bim").write_text("\n".join(bim) + "\n")
        return prefix

    return write

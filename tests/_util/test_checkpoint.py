import errno
import os

import numpy as np
import pytest

from distboost._util.checkpoint import Checkpoint


@pytest.fixture
def saved(tmp_path):
    checkpoint = Checkpoint(tmp_path / "fit.ckpt", np.arange(3), {"formula": "y ~ x"})
    assert checkpoint.load() is None
    checkpoint.save({"sums": np.arange(500.0), "passes": 4})
    return checkpoint


def test_arrays_come_back(saved):
    again = Checkpoint(saved.path, np.arange(3), {"formula": "y ~ x"}).load()
    assert again["passes"] == 4
    np.testing.assert_array_equal(again["sums"], np.arange(500.0))


def test_other_data_and_other_models_are_refused(saved):
    with pytest.raises(ValueError, match=r"fit\.ckpt is the checkpoint of a fit to other data"):
        Checkpoint(saved.path, np.arange(4), {"formula": "y ~ x"}).load()
    with pytest.raises(ValueError, match=r"fit\.ckpt is the checkpoint of another model"):
        Checkpoint(saved.path, np.arange(3), {"formula": "y ~ z"}).load()


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-30], lambda b: b[:900] + b"x" + b[901:], lambda b: b"", bytes.hex]
)
def test_a_damaged_file_is_named(saved, tmp_path, damage):
    path = tmp_path / "fit.ckpt"
    content = damage(path.read_bytes())
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ValueError, match=r"fit\.ckpt is no checkpoint, or is damaged"):
        saved.load()


def test_objects_are_not_pickled(saved):
    with pytest.raises(TypeError, match="no Python objects"):
        saved.save({"levels": np.array([{}, None])})


def test_a_full_disk_keeps_the_last_checkpoint(saved, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*fit\.ckpt"):
        saved.save({"passes": 5})
    assert saved.load()["passes"] == 4
    assert os.listdir(tmp_path) == ["fit.ckpt"]

import errno
import os
import stat

import pytest

import distboost as db

posix = pytest.mark.skipif(os.name != "posix", reason="POSIX permissions and links")


@pytest.fixture
def result(fits):
    return fits("constant")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    return path


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(result, old, step, error, monkeypatch):
    def fail(*args):
        raise error

    monkeypatch.setattr(os, step, fail)
    with pytest.raises(type(error)):
        result.save(old, remove_data=True)
    assert old.read_bytes() == b"old"
    assert list(old.parent.iterdir()) == [old]
    assert result._data.held is not None


def test_errors_name_the_path_that_was_given(result, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.model'"):
        result.save(tmp_path / "absent" / "model")
    with pytest.raises(FileNotFoundError):
        result.save(f"{tmp_path}/absent/")
    with pytest.raises(OSError, match=tmp_path.name):
        result.save(tmp_path)
    with pytest.raises(FileNotFoundError):
        db.load(tmp_path / "absent")
    assert not list(tmp_path.iterdir())


@posix
def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(result, old):
    old.chmod(0o604)
    before = os.umask(0o027)
    try:
        result.save(old)
        result.save(old.with_name("n" * 255))
    finally:
        os.umask(before)
    assert stat.S_IMODE(old.stat().st_mode) == 0o604
    assert stat.S_IMODE(old.with_name("n" * 255).stat().st_mode) == 0o640


@posix
def test_a_read_only_file_is_treated_as_open_would(result, old):
    old.chmod(0o444)
    if os.access(old, os.W_OK):  # Root may write anyway, and must not take the file over.
        os.chown(old, 1234, 1234)
        result.save(old)
        assert (old.stat().st_uid, old.stat().st_gid) == (1234, 1234)
    else:
        with pytest.raises(PermissionError):
            result.save(old)
        assert old.read_bytes() == b"old"


@posix
@pytest.mark.parametrize("target", ["model", "not yet there"])
def test_a_link_stays_and_its_target_is_written(result, old, target):
    link = old.with_name("latest")
    link.symlink_to(target)
    result.save(link)
    assert link.is_symlink()
    assert db.load(old.with_name(target)).llf == result.llf


@posix
def test_a_pipe_is_written_to_and_not_replaced(result, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        result.save(pipe)
        assert db.load(reader).llf == result.llf
    assert pipe.is_fifo()


@posix
def test_a_tilde_is_the_home_folder(result, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    result.save("~/model")
    assert (tmp_path / "model").exists()
    assert db.load("~/model").llf == result.llf

import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import distboost as db
from distboost.io import archive

HEADER = json.dumps({"format": 1})


@pytest.fixture(scope="module")
def content(fits, saved):
    return saved(fits("constant"))


def assert_refused(content, reason):
    with pytest.raises(ValueError, match=f"^Cannot load the file. .*{reason}"):
        db.load(io.BytesIO(content))


def test_every_truncation_and_every_altered_byte_is_refused(content):
    for place in range(len(content)):
        assert_refused(content[:place], "damaged")
        altered = bytearray(content)
        altered[place] ^= 1 << place % 8
        assert_refused(bytes(altered), "(damaged|limit)")
    assert_refused(content + b"\n", "altered")


def repacked(content, compression=zipfile.ZIP_STORED, **changed):
    source, target = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(target, "w", compression) as copy:
        for name in source.namelist():
            copy.writestr(name, changed.get(name.partition(".")[0]) or source.read(name))
        copy.comment = source.comment
    return target.getvalue()


def test_an_edit_with_a_zip_tool_is_refused(content):
    text = zipfile.ZipFile(io.BytesIO(content)).read("model.json")
    assert_refused(repacked(content, model=text.replace(b'"nobs":150', b'"nobs":151')), "altered")


def test_a_newer_format_or_kind_asks_for_an_upgrade(content, resealed):
    header = json.dumps({"format": archive.VERSION + 1, "release": "9.0"})
    assert_refused(repacked(content, distboost=header), r"newer distboost \('9.0'\).*Upgrade")
    with pytest.raises(ValueError, match="'forest' needs a newer distboost"):
        resealed(content, lambda model: model.update(kind="forest"))


def test_other_files_are_named_for_what_they_are(fits, tmp_path):
    assert_refused(pickle.dumps(fits("constant")), "is a pickle")
    assert_refused(b"x,y\n1,2\n", "not a saved distboost model")
    np.savez(tmp_path / "arrays.npz", x=np.zeros(3))
    with pytest.raises(ValueError, match=r"arrays.npz. This is not a saved distboost model"):
        db.load(tmp_path / "arrays.npz")
    with pytest.raises(ValueError, match="binary mode"):
        db.load(io.StringIO("text"))


def test_a_compressed_member_is_never_inflated(content, monkeypatch):
    bomb = repacked(content, zipfile.ZIP_DEFLATED, arrays=bytes(2**22))
    sealed = bomb[:-64] + archive._digest(bomb[:-64])
    monkeypatch.delattr(zipfile.zlib, "decompressobj")
    assert_refused(sealed, "altered")


def test_an_oversized_file_is_refused_unread(content, tmp_path):
    with open(tmp_path / "sparse", "wb") as file:
        file.write(content)
        file.truncate(archive.MAX_FILE_BYTES + 1)
    with open(tmp_path / "sparse", "rb") as file:
        with pytest.raises(ValueError, match="the limit is"):
            db.load(file)
        assert file.seek(0, io.SEEK_END) > archive.MAX_FILE_BYTES


def test_what_could_not_be_loaded_is_not_saved(fits, content, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_JSON_BYTES", 100)
    assert_refused(content, "the limit is 100")
    with pytest.raises(ValueError, match="the limit is 100"):
        fits("constant").save(tmp_path / "model")


@pytest.mark.parametrize(
    "text",
    [
        '{"$array": "<f8", "shape": [1000000000, 1000000000]}',
        '{"$array": "<f8", "shape": [0, 1000000000000000000000]}',
        '{"$array": "<f8", "shape": [-1]}',
        '{"$array": "|O", "shape": [1]}',
        '[{"$array": "<f8", "shape": [1]}, {"$array": "<f8", "shape": [1]}]',
        "[" * 100_000,
        "NaN",
        "{}",
    ],
    ids=lambda text: text[:50],
)
def test_a_sealed_file_cannot_ask_for_more_than_it_holds(text):
    assert_refused(archive.seal(HEADER, text, bytes(8)), "damaged")


def places(node):
    """Every (container, key) in a tree of dicts and lists."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


NUMBERS = [0, 1, -1, 2, 7, 255, 2**31 - 1, -(2**31), 0.5, 1e300, -1e300, 5e-324]
VALUES = st.sampled_from([
    *NUMBERS, 10**400, None, True, "", "x", "g", "mu", "GA", "log", "cyclic", "copula", "custom",
    "bbs(g)", "__import__('os')", [], [0], ["a"], [[]], {}, {"mu": 1}, np.zeros(2),
])  # fmt: skip


def damage(model, data):
    everywhere = list(places(model))
    arrays = [(node, key) for node, key in everywhere if isinstance(node[key], np.ndarray)]
    how = data.draw(st.sampled_from(["element", "element", "shape", "value", "swap", "delete"]))
    node, key = data.draw(st.sampled_from(arrays if how in ("element", "shape") else everywhere))
    if how == "element" and node[key].size:
        array = node[key] = node[key].copy()
        value = np.array(data.draw(st.sampled_from([*NUMBERS, np.nan, np.inf])), float)
        array.flat[data.draw(st.integers(0, array.size - 1))] = value.astype(array.dtype)
    elif how == "shape":
        array = node[key]
        node[key] = data.draw(st.sampled_from([array[1:], array.T[None], array.astype("u1")]))
    elif how == "value":
        node[key] = data.draw(VALUES)
    elif how == "swap":
        alike = [n[k] for n, k in everywhere if type(n[k]) is type(node[key])]
        node[key] = pickle.loads(pickle.dumps(data.draw(st.sampled_from(alike))))
    else:
        del node[key]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "kind",
    ["univariate", "copula", "cyclic", "deselected_trees", "soft_tree", "joint", "joint_kept"],
)
def test_inconsistent_content_is_refused_or_harmless(kind, fits, saved, resealed, new_rows):
    def predictions(result):
        # These are fitted again for another stop, which needs the training rows.
        early = result if kind.startswith(("soft_tree", "joint")) else result.at(1)
        return result.get_prediction(new_rows).summary_frame(), early.predict(new_rows, "params")

    content, refusals, predicted = saved(fits(kind)), [], []
    intact = resealed(content, lambda model: None)
    for ours, original in zip(predictions(intact), predictions(fits(kind)), strict=True):
        pd.testing.assert_frame_equal(ours, original, check_exact=True)

    @settings(max_examples=60)
    @given(st.data())
    def check(data):
        try:
            result = resealed(content, lambda model: damage(model, data))
        except ValueError as error:
            refusals.append(str(error))
            return
        assert str(result.summary())
        assert len(result.path) == len(result.risk) - 1
        assert len(result.params) >= len(result.selected)
        try:
            frames = predictions(result)
        except ValueError:
            # The changed model may need other columns or levels, or give impossible parameters.
            return
        assert all(frame.index.equals(new_rows.index) for frame in frames)
        predicted.append(result)

    check()
    assert predicted
    assert refusals
    assert all(message.startswith("Cannot load the file.") for message in refusals)

import json
import pickle
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import xxhash

from ledgerwatch_models.embeddings.artefact import BEFORE, Embeddings
from ledgerwatch_models.errors import InputError

FORMAT_1 = Path(__file__).with_name("format-1")
"""Learned from a steady account of 2024 whose Sale tripled its day, and whose Closure emptied it."""
FORMAT_2 = Path(__file__).with_name("format-2")
"""The same, saved again."""


@pytest.fixture(params=[FORMAT_1, FORMAT_2], ids=lambda path: path.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "learned")


def test_every_format_keeps_opening(folder):
    loaded = Embeddings.load(folder)
    assert loaded.until == date(2025, 1, 1)
    assert [(o.key, o.start.month) for o in loaded.occurrences] == [
        ("sale", 2), ("closure", 5), ("sale", 8), ("closure", 11),
    ]  # fmt: skip
    assert loaded.lifts[:, 0, BEFORE].tolist() == [2, -1, 2, -1]
    assert np.linalg.norm(loaded.vector("sale", loaded.until)) == pytest.approx(1)


@pytest.mark.parametrize("embeddings", [Embeddings(), Embeddings.load(FORMAT_1)], ids=["empty", "learned"])
def test_what_is_saved_loads_the_same(embeddings, tmp_path):
    embeddings.save(tmp_path / "new" / "folder")
    loaded = Embeddings.load(tmp_path / "new" / "folder")
    assert (loaded.occurrences, loaded.digest) == (embeddings.occurrences, embeddings.digest)
    assert np.array_equal(loaded.phases, embeddings.phases)


def test_names_outside_ascii_are_hashed_as_format_1_hashed_them():
    embeddings = replace(Embeddings.load(FORMAT_1), profiles=('Erlöse, "net": 売上 🧾\x7f\n',))
    hashed = json.dumps(embeddings._manifest()).encode() + embeddings._arrays()
    assert embeddings.digest == xxhash.xxh3_64_hexdigest(hashed)


def test_loading_runs_no_code(folder):
    class Touch:
        def __reduce__(self):
            return Path.touch, (folder / "ran",)

    (folder / "embeddings.safetensors").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(InputError, match="Cannot load the embeddings"):
        Embeddings.load(folder)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "they are version 3"),
        ({"until": "2026-01-01"}, "edited or only partly written"),
        ({"profiles": []}, "does not have the arrays"),
        ({"occurrences": None}, "has no 'occurrences'"),
    ],
)
def test_a_changed_manifest_is_refused(folder, changes, message):
    path = folder / "embeddings.json"
    manifest = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({name: value for name, value in manifest.items() if value is not None}))
    with pytest.raises(InputError, match=message):
        Embeddings.load(folder)


def test_a_changed_number_is_refused(folder):
    path = folder / "embeddings.safetensors"
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    with pytest.raises(InputError, match="digest is wrong"):
        Embeddings.load(folder)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        Embeddings.load(tmp_path / "nowhere")

import shutil

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowshot import LowshotError, load_features
from lowshot.datasets.clips import Clip
from lowshot.store import upkeep
from lowshot.store.cache import Cache, as_row

RECIPE = {"kind": "visual", "model": "m", "revision": "r", "precision": "fast"}


def clip(number, name=None):
    return Clip(
        name or f"clip{number}", "", "é", start_s=number % 2 or None, sha256=f"{number // 2:064x}"
    )


def values(own):
    return np.full((3, 5), 1 + 2 * int(own.sha256, 16) + (own.start_s or 0), np.float16)


def build(out, clips, recipe=RECIPE):
    """Assemble a file, check its rows, and return the clips that had to be computed."""
    store, computed = Cache(recipe), []

    def fill(lacking):
        with store.writer() as add:
            for own in lacking:
                computed.append(own.key)
                add(own, as_row(values(own), np.arange(3.0), "test"))
        return []

    store.assemble(out, clips, fill)
    file = load_features(out)
    assert file.clip_id.tolist() == [own.clip_id for own in clips]
    assert (file.features == [values(own) for own in clips]).all()
    return computed


@given(
    st.lists(st.lists(st.integers(0, 15), min_size=1, max_size=8), min_size=1, max_size=4),
    st.booleans(),
)
def test_each_key_is_computed_once_whatever_its_name(cache, tmp_path, runs, prune):
    shutil.rmtree(cache / "features", ignore_errors=True)
    (tmp_path / "out.h5").unlink(missing_ok=True)
    computed = []
    for numbers in runs:
        computed += build(tmp_path / "out.h5", [clip(n, f"name{i}") for i, n in enumerate(numbers)])
        if prune:
            upkeep.prune()
    assert len(computed) == len(set(computed)) == len({n for numbers in runs for n in numbers})


@pytest.mark.parametrize("damage", ["cut", "flipped", "emptied"])
def test_a_damaged_shard_is_computed_again(cache, tmp_path, damage):
    build(tmp_path / "a.h5", [clip(0), clip(1)])
    build(tmp_path / "b.h5", [clip(2)])
    shard = min(cache.glob("features/*/*.h5"))
    content = shard.read_bytes()
    flipped = content.replace(values(clip(1)).tobytes(), values(clip(7)).tobytes())
    shard.write_bytes({"cut": content[:900], "flipped": flipped, "emptied": b""}[damage])
    assert build(tmp_path / "c.h5", [clip(0), clip(1), clip(2)]) == [clip(0).key, clip(1).key]


def test_the_previous_out_seeds_the_cache_even_for_another_recipe(cache, tmp_path):
    build(tmp_path / "a.h5", [clip(0)])
    before = (tmp_path / "a.h5").read_bytes()
    shutil.rmtree(cache / "features")
    assert build(tmp_path / "a.h5", [clip(0)], RECIPE | {"frames": 8}) == [clip(0).key]
    assert build(tmp_path / "a.h5", [clip(0)]) == []
    assert (tmp_path / "a.h5").read_bytes() == before


def test_exact_rows_serve_fast_but_not_the_reverse(cache, tmp_path):
    exact = RECIPE | {"precision": "exact"}
    build(tmp_path / "a.h5", [clip(0)], exact)
    assert build(tmp_path / "b.h5", [clip(0), clip(1)]) == [clip(1).key]
    assert build(tmp_path / "b.h5", [clip(0), clip(1)], exact) == [clip(1).key]


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e6, 0])
def test_unsound_features_make_no_row(bad):
    assert as_row(np.full((2, 3), bad, np.float32), np.zeros(2), "") is None


def test_import_and_prune(cache, tmp_path):
    for number in range(3):
        build(tmp_path / f"{number}.h5", [clip(number)])
    assert [(held.rows, held.shards) for held in upkeep.holdings()] == [(3, 3)]
    upkeep.prune(older_than_days=1)
    assert [(held.rows, held.shards) for held in upkeep.holdings()] == [(3, 1)]
    (cache / "models").unlink()
    upkeep.prune(older_than_days=0)
    assert upkeep.holdings() == []
    assert [upkeep.import_file(tmp_path / "1.h5") for _ in range(2)] == [(1, 1), (0, 1)]


def test_the_file_is_plain_contiguous_hdf5(cache, tmp_path):
    build(tmp_path / "a.h5", [clip(0), clip(1)])
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        assert (file["features"].dtype, file["features"].chunks) == (np.float16, None)
        assert {"clip_id", "label", "group", "sha256", "timestamps_s"} < set(file)
        file.attrs["format_version"] = 99
    with pytest.raises(LowshotError, match="newer lowshot"):
        load_features(tmp_path / "a.h5")

"""Shards that cannot be read, many shards, and a cache that belongs to someone else."""

import errno
import os
import stat
import tempfile
import traceback
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowshot import LowshotError
from lowshot.base.files import atomic, cache_path, writable_cache_path
from lowshot.base.hashes import hash_content, remembered_hash
from lowshot.store import index, upkeep
from lowshot.store.cache import Cache, as_row
from test_cache import RECIPE, build, clip, values


def shards(cache):
    return sorted(cache.glob("features/*/*.h5"))


def failing(monkeypatch, path, errors):
    """HDF5 raises these errors in turn for `path`, and then reads it."""
    real, errors = h5py.File, iter(errors)

    def opened(name, *arguments, **options):
        if name == path and (error := next(errors, None)):
            raise error
        return real(name, *arguments, **options)

    monkeypatch.setattr(h5py, "File", opened)


@pytest.mark.parametrize(
    "error",
    [
        PermissionError(errno.EACCES, "Permission denied"),
        OSError(errno.ESTALE, "Stale file handle"),
        KeyError("Unable to open object (file read failed: errno = 5, error message = 'I/O')"),
    ],
)
def test_a_shard_that_cannot_be_read_is_kept(cache, tmp_path, monkeypatch, capsys, error):
    build(tmp_path / "a.h5", [clip(0), clip(1)])
    (shard,) = shards(cache)
    with monkeypatch.context() as patch:
        failing(patch, shard, [error] * 99)
        assert build(tmp_path / "b.h5", [clip(0)]) == [clip(0).key]
        assert "cannot be read" in capsys.readouterr().err
        upkeep.prune()
    assert shard.exists()
    assert build(tmp_path / "c.h5", [clip(1)]) == []


@pytest.mark.parametrize("errors", [[OSError("bad object header")], [None, OSError("read failed")]])
def test_one_failed_read_costs_nothing(cache, tmp_path, monkeypatch, errors):
    build(tmp_path / "a.h5", [clip(0)])
    failing(monkeypatch, shards(cache)[0], errors)
    assert build(tmp_path / "b.h5", [clip(0)]) == []


def test_a_newer_lowshots_shard_is_passed_over_and_kept(cache, tmp_path):
    build(tmp_path / "a.h5", [clip(0)])
    with h5py.File(shard := shards(cache)[0], "r+") as file:
        file.attrs["format_version"] = 99
    assert build(tmp_path / "b.h5", [clip(0)]) == [clip(0).key]
    upkeep.prune()
    assert shard.exists()


@pytest.mark.parametrize("keeps_crc32", [False, True])
def test_edited_rows_never_enter_the_cache(cache, tmp_path, keeps_crc32):
    build(out := tmp_path / "a.h5", [clip(0), clip(1)])
    shards(cache)[0].unlink()
    with h5py.File(out, "r+") as file:
        file["features"][1] *= 2
        if not keeps_crc32:
            del file["crc32"]
    with pytest.raises(LowshotError, match="crc32"):
        upkeep.import_file(out)
    assert len(build(out, [clip(0), clip(1)])) == 2
    assert build(tmp_path / "b.h5", [clip(1)]) == []


def add(store, *numbers):
    with store.writer() as write:
        for number in numbers:
            write(clip(number), as_row(values(clip(number)), np.arange(3.0), "test"))


@settings(max_examples=8)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 11)), min_size=5, max_size=12))
def test_runs_side_by_side_merge_shards_and_lose_no_row(tmp_path, monkeypatch, steps):
    monkeypatch.setenv("LOWSHOT_CACHE", folder := tempfile.mkdtemp(dir=tmp_path))
    monkeypatch.setattr(index, "_MAX_SMALL_SHARDS", 2)
    runs = Cache(RECIPE), Cache(RECIPE)
    for which, number in steps:
        add(runs[which], number)
        assert len(shards(Path(folder))) <= 2
    for which, number in steps:
        assert (runs[which].get(clip(number)).features == values(clip(number))).all()


def test_a_cache_of_many_shards_is_merged_when_it_is_opened(cache, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(index, "_MAX_SMALL_SHARDS", 999)
        store = Cache(RECIPE)
        for number in range(40):
            add(store, number)
    for shard in shards(cache):
        os.utime(shard, (1e9, 1e9))
    content = (spoilt := shards(cache)[7]).read_bytes()
    spoilt.write_bytes(content.replace(values(clip(7)).tobytes(), values(clip(9)).tobytes()))
    assert build(tmp_path / "a.h5", [clip(number) for number in range(40)]) == [clip(7).key]
    assert len(shards(cache)) <= 2


def test_what_is_added_to_a_shared_cache_is_shared_whatever_the_umask(cache, tmp_path):
    cache.chmod(0o2770)
    umask = os.umask(0o077)
    try:
        build(tmp_path / "a.h5", [clip(0)])
        with atomic(model := writable_cache_path("converted", "m")) as partial:
            partial.mkdir()
            (partial / "weights").touch()
    finally:
        os.umask(umask)
    paths = shards(cache)[0], shards(cache)[0].parent, model, model / "weights", tmp_path / "a.h5"
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [
        0o640,
        0o2770,
        0o2770,
        0o640,
        0o600,
    ]


def as_a_user(work):
    """Permissions do not bind root, so root runs `work` in a child that is nobody."""
    if os.geteuid():
        return work()
    if not (child := os.fork()):
        try:
            os.setgid(65534)
            os.setuid(65534)
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    return None


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("home_mode", [0o777, 0o555])
def test_a_second_user_works_with_a_cache_that_is_read_only(monkeypatch, home_mode):
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        (folder / "home").mkdir()
        (folder / "home").chmod(home_mode)
        monkeypatch.setenv("LOWSHOT_CACHE", str(cache := folder / "cache"))
        monkeypatch.setenv("HOME", str(folder / "home"))
        monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
        monkeypatch.setattr(tempfile, "tempdir", name)
        monkeypatch.setattr("lowshot.base.files._temporary_roots", [])
        build(folder / "a.h5", [clip(0)])
        build(folder / "b.h5", [clip(1)])
        assert remembered_hash(folder / "a.h5") == remembered_hash(folder / "a.h5")
        (model := writable_cache_path("models", "m")).mkdir()
        for path in [cache, *cache.rglob("*")]:
            path.chmod(0o555)
        (private := shards(cache)[1]).chmod(0)

        def work():
            assert remembered_hash(folder / "b.h5") == hash_content(folder / "b.h5")
            clips = [clip(0), clip(1), clip(2)]
            assert build(folder / "c.h5", clips) == [clip(1).key, clip(2).key]
            assert build(folder / "d.h5", clips) == []
            assert cache_path("models", "m") == model
            cache_path("models", "another").mkdir()
            upkeep.prune()
            assert sum(held.rows for held in upkeep.holdings()) == 3

        as_a_user(work)
        assert private.exists()

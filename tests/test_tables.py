import io

import pyarrow.parquet as pq
import pytest

from lowshot.base.tables import read_table, write_table


@pytest.mark.parametrize("name", ["a.parquet", "s3:a b/動画%20.parquet"])
def test_arrow_is_never_given_a_python_file(tmp_path, monkeypatch, name):
    """With one, a few processes in a hundred abort at exit on a busy machine."""
    sources, opened = [], pq.ParquetFile
    monkeypatch.setattr(pq, "ParquetFile", lambda s, **kw: sources.append(s) or opened(s, **kw))
    monkeypatch.chdir(tmp_path)
    write_table(path := (tmp_path / name).relative_to(tmp_path), {"a": [1, 2]})
    assert read_table(path)[0] == {"a": [1, 2]}
    assert [isinstance(source, io.IOBase) for source in sources] == [False]

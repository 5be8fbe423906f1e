import uuid

import pytest

from spark_fairrank import FairRankError
from spark_fairrank.spark import storage


@pytest.fixture
def remote(spark, tmp_path):
    """tmp_path, reached through a Hadoop file system that is not file:."""
    table = f"t{uuid.uuid4().hex}"
    key = f"fs.viewfs.mounttable.{table}.link./data"
    spark.conf.set(key, tmp_path.as_uri())
    yield f"viewfs://{table}/data"
    spark.conf.unset(key)


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".crc")


@pytest.mark.parametrize("spell", [str, lambda path: path.as_uri(), lambda path: f"file:{path}"])
def test_local_paths_need_no_session(tmp_path, monkeypatch, spell):
    monkeypatch.delattr(storage, "_session_for")
    path = tmp_path / "my models" / "m.json"
    storage.write_text(spell(path), "café")
    assert path.read_text("utf-8") == "café"
    assert storage.read_bytes(spell(path), 3) == b"caf"


@pytest.mark.parametrize("replacing", [("viewfs",), ()])
def test_hadoop_file_is_replaced(remote, tmp_path, monkeypatch, replacing):
    monkeypatch.setattr(storage, "_REPLACING_SCHEMES", replacing)
    storage.write_text(f"{remote}/m.json", "earlier and longer")
    storage.write_text(f"{remote}/m.json", "café")
    assert storage.read_bytes(f"{remote}/m.json", 100) == "café".encode()
    assert storage.read_bytes(f"{remote}/m.json", 2) == b"ca"
    assert names(tmp_path) == ["m.json"]


def test_failed_rename_leaves_the_earlier_file(remote, tmp_path, monkeypatch):
    storage.write_text(f"{remote}/m.json", "earlier")
    rename = storage.rename

    def refuse_drafts(system, source, target):
        if source.getName().endswith(".tmp"):
            raise FairRankError("refused")
        rename(system, source, target)

    monkeypatch.setattr(storage, "_REPLACING_SCHEMES", ())
    monkeypatch.setattr(storage, "rename", refuse_drafts)
    with pytest.raises(FairRankError, match="refused"):
        storage.write_text(f"{remote}/m.json", "later")
    assert (tmp_path / "m.json").read_text() == "earlier"
    assert names(tmp_path) == ["m.json"]


def test_errors_are_one_line_and_name_the_path(remote, tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(FairRankError, match=r"^Cannot read .*absent\.json.*does not exist[^\n]*$"):
        storage.read_bytes(f"{remote}/absent.json", 10)
    with pytest.raises(FairRankError, match="is a directory"):
        storage.write_text(f"{remote}/folder", "text")
    with pytest.raises(FairRankError, match="No FileSystem for scheme"):
        storage.write_text("nosuch:/m.json", "text")


def test_without_a_jvm_files_are_read_but_not_written(remote, tmp_path, monkeypatch):
    (tmp_path / "m[1].json").write_text("model")
    monkeypatch.setattr(storage, "has_jvm", lambda spark: False)
    assert storage.read_bytes(f"{remote}/m[1].json", 4) == b"mode"
    with pytest.raises(FairRankError, match="Spark Connect"):
        storage.write_text(f"{remote}/m.json", "text")

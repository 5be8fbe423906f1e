import json
import uuid

import pytest

from spark_fairrank import FairRankError, local
from spark_fairrank.runtime import files, paths, remote_files
from spark_fairrank.runtime.spark_internals import HadoopPath
from tests.integration.support import biased_rows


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
    monkeypatch.delattr(remote_files, "_session_for")
    path = tmp_path / "my models" / "m.json"
    files.write_text(spell(path), "café")
    assert path.read_text("utf-8") == "café"
    assert files.read_bytes(spell(path), 3) == b"caf"


@pytest.mark.parametrize("replacing", [("viewfs:",), ()])
def test_hadoop_file_is_replaced(remote, tmp_path, monkeypatch, replacing):
    monkeypatch.setattr(remote_files, "_REPLACING_SCHEMES", replacing)
    files.write_text(f"{remote}/m.json", "earlier and longer")
    files.write_text(f"{remote}/m.json", "café")
    assert files.read_bytes(f"{remote}/m.json", 100) == "café".encode()
    assert files.read_bytes(f"{remote}/m.json", 2) == b"ca"
    assert names(tmp_path) == ["m.json"]


def test_failed_rename_leaves_the_earlier_file(remote, tmp_path, monkeypatch):
    files.write_text(f"{remote}/m.json", "earlier")
    rename = HadoopPath.rename

    def refuse_drafts(source, target):
        if source.name.endswith(".tmp"):
            raise FairRankError("refused")
        rename(source, target)

    monkeypatch.setattr(remote_files, "_REPLACING_SCHEMES", ())
    monkeypatch.setattr(HadoopPath, "rename", refuse_drafts)
    with pytest.raises(FairRankError, match="refused"):
        files.write_text(f"{remote}/m.json", "later")
    assert (tmp_path / "m.json").read_text() == "earlier"
    assert names(tmp_path) == ["m.json"]


def test_errors_are_one_line_and_name_the_path(remote, tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(FairRankError, match=r"^Cannot read .*absent\.json.*does not exist[^\n]*$"):
        files.read_bytes(f"{remote}/absent.json", 10)
    with pytest.raises(FairRankError, match="is a directory"):
        files.write_text(f"{remote}/folder", "text")
    with pytest.raises(FairRankError, match="No FileSystem for scheme"):
        files.write_text("nosuch:/m.json", "text")


def test_without_a_jvm_files_are_read_but_not_written(remote, tmp_path, monkeypatch):
    (tmp_path / "m[1].json").write_text("model")
    monkeypatch.setattr("spark_fairrank.runtime.spark_internals.has_jvm", lambda spark: False)
    assert files.read_bytes(f"{remote}/m[1].json", 4) == b"mode"
    with pytest.raises(FairRankError, match="Spark Connect"):
        files.write_text(f"{remote}/m.json", "text")


def test_models_and_reports_share_every_scheme(remote, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = biased_rows(200)
    model = local.fit_thresholds(rows, group_cols=["group"], constraint="group_blind")
    result = local.audit(rows, group_cols=["group"])
    for folder in (f"file:{tmp_path}", remote):
        model.to_json(f"{folder}/m.json")
        result.to_json(f"{folder}/a.json")
        assert local.load(f"{folder}/m.json").to_json() == model.to_json()
        assert json.loads((tmp_path / "a.json").read_text())["rows"] == 200
        (tmp_path / "a.json").unlink()
    with pytest.raises(FairRankError, match="dbfs"):
        result.to_html("dbfs:/reports/a.html")
    assert names(tmp_path) == ["m.json"]


def test_a_volume_that_hadoop_cannot_see_is_left_to_spark_or_to_its_mount(spark, monkeypatch):
    path = "/Volumes/main/risk/files/m.json"
    assert HadoopPath.reach(spark, path) is HadoopPath.reach(spark, f"dbfs:{path}") is None
    assert paths.local_path(f"dbfs:{path}") is None
    monkeypatch.setattr("os.path.isdir", "/Volumes/main/risk/files".__eq__)
    assert paths.local_path(f"dbfs:{path}") == path

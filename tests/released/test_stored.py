"""What releases 0.2 (96c810a) and 0.3 (7ae2ef8) stored opens whole, and their names still work.

Never regenerate the fixtures. Later releases may add names, arguments, flags and keys.
"""

import json
import pickle

import pandas as pd
import pytest

import spark_fairrank
from spark_fairrank import local
from spark_fairrank.cli.main import main
from tests.released import record, record_0_2

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")


class Release:
    def __init__(self, name):
        self.name, self.folder = name, record.FIXTURES / f"release-{name}"
        # The outputs are stored for these.
        self.rows = pd.read_csv(self.folder / "rows.csv", dtype={"ref": str})[:100]
        self.outputs = self.read("outputs")

    def read(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    def unpickled(self, name):
        return pickle.loads((self.folder / f"{name}.pickle").read_bytes())

    def model_file(self, name):
        return self.folder / "models" / f"{name}.json"

    def added(self, table):
        return {name: table[name].tolist() for name in table if name not in self.rows}

    def assert_params_are_kept(self, stages):
        then = self.read("stages")
        assert [type(stage).__name__ for stage in stages] == list(then)
        for stage, params in zip(stages, then.values(), strict=True):
            assert {name: stage.getOrDefault(name) for name in params} == params


RELEASES = {name: Release(name) for name in ("0.2", "0.3")}
MODELS = [(name, model) for name, own in RELEASES.items() for model in own.read("summaries")]


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


def test_names_and_arguments(release):
    record.assert_still_offered(release.read("surface"))


def test_flags(release):
    for command, then in release.read("flags").items():
        assert set(then) <= set(record.flags(command)), command


@pytest.mark.parametrize(("release", "name"), MODELS, indirect=["release"])
def test_a_model_file(release, name):
    path, expected = release.model_file(name), release.outputs[name]
    model = local.load(path)
    assert model.to_json() == spark_fairrank.load(path).to_json() == path.read_text()
    assert release.added(model.transform(release.rows)) == expected
    one_by_one = [model.transform_row(row) for row in release.rows.to_dict("records")]
    assert {key: [row[key] for row in one_by_one] for key in one_by_one[0]} == expected
    keys = record_0_2.keys_of({"summary": model.summary, "settings": model.settings})
    assert set(release.read("summaries")[name]) <= set(keys)


@pytest.mark.parametrize("kind", ["local", "spark"])
def test_pickled_models(release, kind):
    for name, model in release.unpickled(f"{kind}-models").items():
        assert model.to_json() == release.model_file(name).read_text()
        first = {output: values[0] for output, values in release.outputs[name].items()}
        assert model.transform_row(release.rows.to_dict("records")[0]) == first


def test_pickled_models_keep_their_notices():
    release = RELEASES["0.3"]
    found = {name: model.notices for name, model in release.unpickled("local-models").items()}
    assert found == release.read("notices") and any(found.values())


def test_pickled_stages(release):
    release.assert_params_are_kept(release.unpickled("stages"))


def test_saved_stages(spark, release):
    from pyspark.ml import Pipeline

    evaluator = spark_fairrank.FairnessEvaluator.load(str(release.folder / "evaluator"))
    stages = Pipeline.load(str(release.folder / "pipeline")).getStages()
    release.assert_params_are_kept([*stages, evaluator])


def test_the_fitted_pipeline(spark, release):
    from pyspark.ml import PipelineModel

    pipeline = PipelineModel.load(str(release.folder / "pipeline-model"))
    result = pipeline.transform(spark.createDataFrame(release.rows.drop(columns="seen")))
    assert release.added(result.toPandas().sort_values("id")) == release.outputs["pipeline"]


def test_a_stored_audit_still_approves_its_model(spark, release, tmp_path):
    arguments = ["apply", "--input", release.folder / "rows.csv", "--engine", "native"]
    arguments += ["--require-audit", release.folder / "passed-audit.json"]
    for name, status in (("thresholds-none", 3), ("thresholds-equalized-odds", 0)):
        files = ["--model", release.model_file(name), "--output", tmp_path / "out"]
        assert main(list(map(str, [*arguments, *files]))) == status


def test_a_model_logged_to_mlflow(release):
    """That of 0.2 has no signature, and that of 0.3 has ours."""
    mlflow = pytest.importorskip("mlflow", "2.19")
    logged = mlflow.pyfunc.load_model(str(release.folder / "mlflow-model"))
    for rows in (release.rows, release.rows.to_dict("records")):
        assert release.added(logged.predict(rows)) == release.outputs["thresholds-equalized-odds"]

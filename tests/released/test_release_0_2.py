"""Programs and stored models of release 0.2 (96c810a) keep working. Never regenerate the fixtures.

Later releases may add names, arguments, flags, keys and columns, and may reword any text.
"""

import json
import pickle

import pytest

import spark_fairrank
from spark_fairrank import local
from spark_fairrank.cli.main import main
from tests.released import record, record_0_2
from tests.released.record_0_2 import RELEASED

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

ROWS = record_0_2.rows()
# The outputs are stored for these.
FIRST = ROWS[:100]


def released(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


def unpickled(name):
    return pickle.loads((RELEASED / f"{name}.pickle").read_bytes())


def added(table):
    return {name: table[name].tolist() for name in table if name not in ROWS}


OUTPUTS = released("outputs")
MODELS = list(released("summaries"))


def test_names_and_arguments():
    surface = record_0_2.surface()
    for name, then in released("surface").items():
        now = surface[name]
        positional = [argument for argument in then if argument[1] == "POSITIONAL_OR_KEYWORD"]
        assert now[: len(positional)] == positional, name
        assert [argument for argument in then if argument not in now] == [], name
        assert all(new[2] is not None for new in now if new not in then), name


@pytest.mark.parametrize("function", released("local-settings"))
def test_local_takes_every_setting_and_keeps_its_default(function):
    call, defaults = getattr(local, function), released("local-settings")[function]
    needed = {"group_cols": ["side"], "id_cols": ["id"]}
    if function == "audit":
        del needed["id_cols"]
    if function == "rerank":
        needed["query_cols"] = ["query"]
    results = call(ROWS, **defaults | needed), call(ROWS, **needed)
    spelt_out, left_out = (result.to_json() for result in results)
    assert spelt_out == left_out


@pytest.mark.parametrize("command", record_0_2.COMMANDS)
def test_flags(command):
    assert set(released("flags")[command]) <= set(record.flags(command))


@pytest.mark.parametrize("name", record_0_2.AUDITS)
def test_audits(name):
    now, then = record_0_2.audit(name), released("audits")[name]
    assert set(then["keys"]) <= set(now["keys"])
    assert set(then["columns"]) <= set(now["columns"])
    figures = {figure: now["figures"][figure] for figure in then["figures"]}
    assert figures == pytest.approx(then["figures"], abs=1e-9)
    # Better intervals may turn "too little data" into a failure, and never into a pass.
    assert now["gate"] in (then["gate"], ["fail", False, 3])


@pytest.mark.parametrize("method", released("frontiers"))
def test_the_columns_of_a_frontier(method):
    table = local.frontier(ROWS, method, group_cols=["side"], tolerances=[0.1])
    assert set(released("frontiers")[method]) <= set(table)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_file(name):
    path = RELEASED / "models" / f"{name}.json"
    model = local.load(path)
    assert model.to_json() == spark_fairrank.load(path).to_json() == path.read_text()
    assert added(model.transform(FIRST)) == OUTPUTS[name]
    one_by_one = [model.transform_row(row) for row in FIRST.to_dict("records")]
    assert {key: [row[key] for row in one_by_one] for key in one_by_one[0]} == OUTPUTS[name]
    keys = record_0_2.keys_of({"summary": model.summary, "settings": model.settings})
    assert set(released("summaries")[name]) <= set(keys)


@pytest.mark.parametrize("kind", ["local", "spark"])
def test_pickled_models(kind):
    for name, model in unpickled(f"{kind}-models").items():
        assert model.to_json() == (RELEASED / "models" / f"{name}.json").read_text()
        first = {output: values[0] for output, values in OUTPUTS[name].items()}
        assert model.transform_row(FIRST.to_dict("records")[0]) == first


def assert_params_are_kept(stages):
    then = released("stages")
    assert [type(stage).__name__ for stage in stages] == list(then)
    for stage, params in zip(stages, then.values(), strict=True):
        assert {name: stage.getOrDefault(name) for name in params} == params


def test_pickled_stages():
    assert_params_are_kept(unpickled("stages"))


def test_saved_stages(spark):
    from pyspark.ml import Pipeline

    evaluator = spark_fairrank.FairnessEvaluator.load(str(RELEASED / "evaluator"))
    assert_params_are_kept([*Pipeline.load(str(RELEASED / "pipeline")).getStages(), evaluator])


def test_the_fitted_pipeline(spark):
    from pyspark.ml import PipelineModel

    pipeline = PipelineModel.load(str(RELEASED / "pipeline-model"))
    result = pipeline.transform(spark.createDataFrame(FIRST.drop(columns="seen")))
    assert added(result.toPandas().sort_values("id")) == OUTPUTS["pipeline"]


def test_a_stored_audit_still_approves_its_model(spark, tmp_path):
    arguments = ["apply", "--input", RELEASED / "rows.csv", "--engine", "native"]
    arguments += ["--require-audit", RELEASED / "passed-audit.json", "--output", tmp_path / "out"]
    for name, status in (("thresholds-none", 3), ("thresholds-equalized-odds", 0)):
        model = RELEASED / "models" / f"{name}.json"
        assert main(list(map(str, [*arguments, "--model", model]))) == status


def test_a_model_logged_to_mlflow_with_no_signature():
    mlflow = pytest.importorskip("mlflow")
    logged = mlflow.pyfunc.load_model(str(RELEASED / "mlflow-model"))
    for rows in (FIRST, FIRST.to_dict("records")):
        assert added(logged.predict(rows)) == OUTPUTS["thresholds-equalized-odds"]

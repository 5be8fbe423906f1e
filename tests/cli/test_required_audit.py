import json
import warnings
from pathlib import Path

import pytest

from spark_fairrank import local
from spark_fairrank.cli.approval import missing_approval
from spark_fairrank.methods.registry import read_model

LOOSE, TIGHT = {"fail_below": {"auc": 0.55}}, {"fail_below": {"auc": 0.99}}
USELESS = {"fail_above": {"tpr_gap": 5}, "fail_below": {"impact_ratio": 0}}


@pytest.fixture
def audited(scored, files, cli):
    def write(name, limits, model="xorder.json", **settings):
        rows = scored.assign(old=scored.index % 2)
        result = local.audit(
            rows, model=model and local.load(files / model), group_cols=["group"], **settings
        )
        result.to_json(name, gate=None if limits is None else result.gate(**limits))
        return ["--require-audit", name]

    return write


def test_each_model_needs_its_own_passed_audit(apply, cli, audited, files, tmp_path):
    source, model = files / "scored.parquet", files / "thresholds.json"
    flags = ["--json", "second.json", "--fail-above", "error_rate=0.6"]
    cli("audit", "--input", source, "--model", model, *flags).ok()
    flags = [source, "--model", model, "--output", tmp_path / "out", "--seed", "5"]
    flags += ["--require-audit", "second.json"]
    outcome = apply(*flags)
    assert outcome.status == 3 and "No audit is given for" in outcome.err
    assert not (tmp_path / "out").exists()
    apply(*flags, *audited("first.json", LOOSE)).ok()
    assert apply(*flags, "--require-audit", "first.json", *audited("later.json", TIGHT)).status == 3


def test_anything_else_writes_nothing(apply, audited, files, tmp_path):
    audited("edited.json", TIGHT)
    document = json.loads(Path("edited.json").read_text())
    document["gate"] |= {"passed": True, "verdict": "pass"}
    Path("edited.json").write_text(json.dumps(document))
    Path("cut.json").write_text(json.dumps(document)[:-9])
    of_a_column = {"fail_below": {"impact_ratio": 0.5}}
    refusals = {
        "its verdict is 'fail'": audited("failed.json", TIGHT),
        "'too little data'": audited("doubt.json", {"fail_above": {"xauc_gap": 0.01}}),
        "no gate": audited("ungated.json", None),
        "with a limit": audited("empty.json", {}),
        "could have failed": audited("loose.json", USELESS, threshold=0.5),
        "another model": audited("other.json", LOOSE, "thresholds.json"),
        "no model": audited("bare.json", LOOSE, None),
        "judged column 'old'": audited("column.json", of_a_column, decision_col="old"),
        "did not pass": ["--require-audit", "edited.json"],
        "not an audit's JSON": ["--require-audit", "cut.json"],
        "is not an audit": ["--require-audit", files / "xorder.json"],
        "Cannot read absent.json": ["--require-audit", "absent.json"],
    }
    for phrase, flags in refusals.items():
        outcome = apply(files / "scored.parquet", "--output", tmp_path / "out", *flags)
        assert outcome.status == 3 and phrase in outcome.err, outcome.err
    assert not (tmp_path / "out").exists()


def test_a_gate_on_scores_does_not_approve_decisions(audited, files):
    path = audited("scores.json", LOOSE, "thresholds.json")[1]
    models = {"thresholds.json": read_model(files / "thresholds.json")}
    assert "not the model's decisions" in missing_approval(models, [path])
    # Nor does it beside a limit on decisions that cannot fail.
    path = audited("both.json", LOOSE | {"fail_above": {"tpr_gap": 1}}, "thresholds.json")[1]
    assert "not the model's decisions" in missing_approval(models, [path])


def test_a_weak_pass_approves_with_a_warning(audited, files):
    models = {"thresholds.json": read_model(files / "thresholds.json")}

    def warned(**fail_above):
        path = audited("audit.json", {"fail_above": fail_above}, "thresholds.json")[1]
        with warnings.catch_warnings(record=True, action="always") as caught:
            assert missing_approval(models, [path]) is None
        return " ".join(str(each.message) for each in caught)

    assert "compares groups" in warned(error_rate=0.6)
    assert "compares groups" in warned(error_rate=0.6, fpr_gap=5)
    assert "'limit_cannot_fail'" in warned(tpr_gap=0.9, fpr_gap=5)
    sound = warned(error_rate=0.6, tpr_gap=0.9)
    assert "compares groups" not in sound and "limit_cannot_fail" not in sound


@pytest.mark.parametrize(
    "mistake",
    [
        ["--input", "absent.csv", "--json", "audit.json"],
        ["--input", "absent.csv", "--json", "audit.json", "--fail-abov", "auc=1"],
        ["--config", "absent.yaml", "--json", "audit.json"],
        ["--config", "mistyped.yaml"],
        ["--json=audit.json", "--fail-below"],
    ],
)
def test_an_earlier_pass_does_not_stand_for_an_audit_that_stopped(
    apply, cli, audited, files, tmp_path, mistake
):
    source, model = files / "scored.parquet", ["--model", files / "xorder.json"]
    required = [source, "--output", tmp_path / "out", *audited("audit.json", LOOSE)]
    earlier = json.loads(Path("audit.json").read_text())
    Path("mistyped.yaml").write_text("inptu: a.csv\ninptu: b.csv\njson: audit.json\n")
    for _ in range(2):
        assert cli("audit", *model, *mistake).status == 2
    outcome = apply(*required)
    assert outcome.status == 3 and "has not finished" in outcome.err
    assert not (tmp_path / "out").exists()
    assert json.loads(Path("audit.json").read_text())["earlier"] == earlier

    cli("audit", *model, "--input", source, "--json=audit.json", "--fail-below=auc=0.55").ok()
    apply(*required).ok()


def test_only_a_pass_is_withdrawn(cli, audited, files):
    audited("failed.json", TIGHT)
    Path("model.json").write_bytes((files / "xorder.json").read_bytes())
    Path("rows.json").write_text('{"score": 1, "gate": {"passed": true}}')
    for name in ("failed.json", "model.json", "rows.json"):
        before = Path(name).read_bytes()
        assert cli("audit", "--json", name).status == 2
        assert Path(name).read_bytes() == before


def test_publish_copies_only_a_model_that_passed(cli, audited, files):
    command = ["publish", "--model", files / "xorder.json", "--output", "live/model.json"]
    assert cli(*command, *audited("failed.json", TIGHT)).status == 3
    assert not Path("live").exists()
    passed = audited("passed.json", LOOSE)
    cli(*command, *passed).ok()
    assert Path("live/model.json").read_text() == (files / "xorder.json").read_text()
    cli(*command, *passed, "--output", "./passed.json").refused("which this run reads")
    cli("publish", "--model", "passed.json", "--output", "live/model.json").refused("not a spark")

import json
import warnings
from pathlib import Path

import pytest

from spark_fairrank import local
from spark_fairrank.auditing.approval import missing_approval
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

import json
from pathlib import Path

import pytest

from spark_fairrank import local
from spark_fairrank.cli.approval import missing_approval
from spark_fairrank.methods.registry import read_model

pytestmark = pytest.mark.usefixtures("without_spark")

LOOSE, TIGHT = {"fail_above": {"xauc_gap": 0.9}}, {"fail_below": {"auc": 0.99}}
# The models are audited on their own rows.
OWN_ROWS = ["--accept", "fitted_rows"]


def as_an_earlier_release(flags, warnings=(), **gate):
    """Rewrite an audit as releases up to 0.3 wrote one, whose gates passed with any limit."""
    document = json.loads(Path(flags[1]).read_text())
    del document["gate"]["accept"]
    document["gate"] |= {"notices": [{"code": code, "level": "warning"} for code in warnings]}
    Path(flags[1]).write_text(json.dumps(document | {"gate": document["gate"] | gate}))
    return flags


def passing(*limits):
    return [{"figure": name, side: bound, "verdict": "pass"} for name, side, bound in limits]


@pytest.fixture
def audited(scored, files, cli):
    def write(name, limits, model="xorder.json", **settings):
        rows = scored.assign(old=scored.index % 2)
        settings["accept"] = "fitted_rows"
        result = local.audit(
            rows, model=model and local.load(files / model), group_cols=["group"], **settings
        )
        result.to_json(name, gate=None if limits is None else result.gate(**limits))
        return ["--require-audit", name]

    return write


def test_each_model_needs_its_own_passed_audit(apply, cli, audited, files, tmp_path):
    source, model = files / "scored.parquet", files / "thresholds.json"
    flags = ["--json", "second.json", "--fail-above", "tpr_gap=0.6", *OWN_ROWS]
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
    useless = passing(("tpr_gap", "fail_above", 5), ("impact_ratio", "fail_above", 0.8))
    refusals = {
        "its verdict is 'fail'": audited("failed.json", TIGHT),
        "'too little data'": audited("doubt.json", {"fail_above": {"xauc_gap": 0.01}}),
        "no gate": audited("ungated.json", None),
        "with a limit": as_an_earlier_release(audited("empty.json", LOOSE), limits=[]),
        "could have failed": as_an_earlier_release(audited("loose.json", LOOSE), limits=useless),
        "compares groups": audited("weak.json", {"fail_below": {"auc": 0.55}}),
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
    limits = passing(("xauc_gap", "fail_above", 0.9), ("tpr_gap", "fail_above", 1))
    as_an_earlier_release(["", path], limits=limits)
    assert "not the model's decisions" in missing_approval(models, [path])


def test_a_weak_pass_approves_only_if_that_is_accepted(audited, cli, files):
    command = ["publish", "--model", files / "thresholds.json", "--output", "live.json"]

    def audit(name, **fail_above):
        return audited(name, {"fail_above": fail_above}, "thresholds.json")

    cli(*command, *audit("sound.json", error_rate=0.6, tpr_gap=0.9)).ok()
    cli(*command, *as_an_earlier_release(audit("old.json", tpr_gap=0.9), ["uneven_tails"])).ok()
    for phrase, flags in {
        "compares groups": audit("weak.json", error_rate=0.6),
        "can now stop a gate: 'same_decision'": as_an_earlier_release(
            audit("warned.json", tpr_gap=0.9), ["same_decision"]
        ),
    }.items():
        outcome = cli(*command, *flags)
        assert (
            outcome.status == 3 and phrase in outcome.err and "--accept weak_audit" in outcome.err
        )
        assert (
            "stop nothing: weak_audit" in cli(*command, *flags, "--accept", "weak_audit").ok().out
        )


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

    cli(
        "audit",
        *model,
        "--input",
        source,
        "--json=audit.json",
        "--fail-above=prf_gap=0.9",
        *OWN_ROWS,
    ).ok()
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

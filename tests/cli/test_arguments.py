"""Flags and configs: all of this is settled before Spark starts."""

import re
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_fairrank import FairRankError, __version__
from spark_fairrank.cli.arguments import read_arguments
from spark_fairrank.cli.config import parse_config
from spark_fairrank.cli.help import GUIDES
from spark_fairrank.cli.options import COMMANDS, as_flags
from spark_fairrank.cli.session import Session
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.methods.thresholds.settings import ThresholdSettings
from spark_fairrank.methods.xorder.settings import XOrderSettings

pytestmark = pytest.mark.usefixtures("without_spark")

CONF = Path(__file__).parents[2] / "conf"
FIT = ["fit", "--input", "in", "--model", "m.json", "--method", "xorder", "--group-cols", "g"]


def config(text, command="fit"):
    data = text if isinstance(text, bytes) else text.encode()
    return parse_config(data, "c.yaml", COMMANDS[command].options)


def arguments(*argv):
    return read_arguments([str(argument) for argument in argv], Session())[1]


def test_version(cli):
    assert cli("--version").ok().out == f"spark-fairrank {__version__}\n"


@pytest.mark.parametrize(
    ("command", "settings"),
    [("fit", XOrderSettings), ("fit", ThresholdSettings), ("audit", AuditSettings)],
)
def test_every_setting_is_a_flag(cli, command, settings):
    text = cli(command, "--help").ok().out
    assert all(f"--{field.name.replace('_', '-')}" in text for field in fields(settings))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_opens_with_the_purpose_an_example_and_a_few_flags(cli, command):
    purpose, example, main_flags, *rest = cli(command, "--help").ok().out.split("\n\n")
    assert purpose.endswith(".") and "--" not in purpose
    assert example.startswith(f"Example:\n  spark-fairrank {command} --")
    assert main_flags.startswith("Main flags:")
    first, others = (re.findall(r"(?m)^  (--[a-z-]+)", t) for t in (main_flags, "\n".join(rest)))
    assert len(first) == len(GUIDES[command].main_flags.split()) < 10
    assert sorted(first + others) == sorted(
        ["--config", *(option.flag for option in COMMANDS[command].options)]
    )


def test_flags_take_their_setting_s_type():
    assert arguments(
        *("fit", "--group-cols", "a, b", "--group-cols=c", "--positive-label", "-01"),
        *("--seed", str(2**63 - 1), "--lam", "1e-3", "--no-randomize", "--allow-flip"),
    ) == {
        "group_cols": ["a", "b", "c"],
        "positive_label": "-01",
        "seed": 2**63 - 1,
        "lam": 0.001,
        "randomize": False,
        "allow_flip": True,
    }


@pytest.mark.parametrize(
    ("extra", "phrase"),
    [
        (["--tolerence", "0"], "Did you mean '--tolerance'?"),
        (["--tolerance", "5%"], "--tolerance must be a number"),
        (["--tolerance", "2"], "from 0 to 1"),
        (["--constraint", "none"], "no meaning for --method xorder"),
        (["--method", "threshold"], "Did you mean 'thresholds'?"),
        (["--where", ""], "--where has no value"),
        (["--where", "a", "--where", "b"], "given twice"),
        (["--input-table", "t"], "both set"),
        (["--input-option", "sep"], "NAME=VALUE"),
        (["--group-cols", "h", "--reference-group", "a"], "each of 2 columns"),
        (["more.csv"], "quotes round a glob"),
        (["--lam"], "expected one argument"),
    ],
)
def test_bad_flags(cli, extra, phrase):
    cli(*FIT, *extra).refused(phrase)


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("Mend them, or set handleInvalid='null'.", "Mend them, or set --handle-invalid null."),
        ("The model's tolerance: set sampleSize=0", "The model's tolerance: set --sample-size 0"),
        ("No column 'scoreCol' (scoreCol).", "No column 'scoreCol' (--score-col)."),
        ("Set positiveLabel='a b', adverse=True", "Set --positive-label 'a b', --adverse True"),
        ("/data/seed=1/idCols and multiLine=true", None),
    ],
)
def test_messages_name_flags_and_leave_the_user_s_text(message, reworded):
    assert as_flags(message) == (reworded or message)


def test_other_commands_check_before_spark(cli, files):
    apply = ["apply", "--input", "in", "--model", files / "xorder.json"]
    cli(*apply).refused("--output is required")
    cli(*apply, "--output", "o", "--engine", "nativ").refused("Did you mean 'native'?")
    cli(*apply, "--output", "o", "--prediction-col", "p").refused("no meaning")
    cli("audit", "--input", "in").refused("--group-cols is required")
    gate = ["--group-cols", "g", "--fail-above", "xauc_gapp=0.1"]
    cli("audit", "--input", "in", *gate).refused("xauc_gapp")


def test_config_values_stay_as_typed():
    text = "positive_label: yes\nreference_group: [007, NA]\ntolerance: 1e-3\nhandle_invalid: null"
    assert config(text + "\nsample_size: '1_000'\nrandomize: No\ngroup_cols: a, b\nlam: ~") == {
        "positive_label": "yes",
        "reference_group": ["007", "NA"],
        "tolerance": 0.001,
        "handle_invalid": "null",
        "sample_size": 1000,
        "randomize": False,
        "group_cols": ["a", "b"],
    }


@pytest.mark.parametrize(
    "data",
    [
        "\ufeff---\r\nid_cols:  # who\r\n  - é\r\n".encode(),
        "id_cols: [é]\r\n".encode("utf-16"),
    ],
)
def test_config_as_people_save_it(data):
    assert config(data) == {"id_cols": ["é"]}


def test_a_config_s_encoding_is_never_guessed():
    with pytest.raises(FairRankError, match="Save it as UTF-8"):
        config("where: town = 'Łódź'".encode("cp1250"))


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (
            "seed: 1\ngroupCols: [a]",
            "line 2: there is no key 'groupCols' here. Did you mean 'group_",
        ),
        ("seed: 1\nseed: 2", "sets 'seed' twice"),
        ("input_options: {sep: a, SEP: b}", "sets 'sep' twice"),
        ("seed: [1]", "seed must be one value"),
        ("tolerance: 0,05", "tolerance must be a number"),
        ("where:", "where has no value"),
        ("where: ! approved", "starts with '!'"),
        ("id_cols:\n\t- id", "Indent with spaces"),
        ("seed:1", "a space after each colon"),
        ("id_cols:\xa0a", "a space after each colon"),
        ("id_cols:\n\xa0\xa0-\xa0a", "line 2 is not valid YAML"),
        ("# nothing", "holds no settings"),
        ("id_cols: &a [*a]", "must be one value"),
        pytest.param("id_cols: " + "[" * 2000, "not valid YAML", id="deep"),
    ],
)
def test_bad_config(text, phrase):
    with pytest.raises(FairRankError, match=re.escape(phrase)):
        config(text)


def test_flags_win(tmp_path):
    path = tmp_path / "c.yaml"
    path.write_text("seed: 1\ntolerance: 0.1\nsolver: dp\ninput_options: {sep: ';', quote: x}")
    assert arguments("fit", "--seed=2", "--config", path, "--lam=1", "--input-option", "sep=|") == {
        "config": str(path),
        "seed": 2,
        "lam": 1,
        "solver": "dp",
        "input_options": {"sep": "|", "quote": "x"},
    }


@pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")
@given(st.data())
def test_damaged_config_gives_our_error_and_no_other(data):
    path = data.draw(st.sampled_from(sorted(CONF.glob("fit-*.yaml"))))
    content = re.sub(rb" *#.*", b"", path.read_bytes())
    pieces = st.sampled_from([*(bytes([c]) for c in b"[]{}:-&*!|>'\"\n\t?%"), b'"\\U99999999"'])
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(content)))
        end = start + data.draw(st.integers(0, 12))
        content = content[:start] + data.draw(pieces | st.binary(max_size=4)) + content[end:]
    with suppress(FairRankError):
        values = config(content)
        known = {field.name for field in fields(ThresholdSettings)}
        ThresholdSettings.from_mapping({key: values[key] for key in values.keys() & known})


def test_explain(cli, files):
    from spark_fairrank import local

    path = files / "thresholds.json"
    model = local.load(path)
    assert cli("explain", "--model", path).ok().out.strip() == model.explain().strip()
    row = cli("explain", "--model", path, "--score", "0.3", "--group", "NA", "--id", "007").ok()
    assert row.out.strip() == model.explain(score=0.3, group=["NA"], id=["007"]).strip()
    cli("explain", "--model", path, "--score", "0.3").refused("--group")


def test_damaged_model_file(cli, files, tmp_path):
    (tmp_path / "cut.json").write_bytes((files / "xorder.json").read_bytes()[:-50])
    cli("apply", "--input", "in", "--output", "out", "--model", "cut.json").refused("cut.json")
    cli("explain", "--model", "absent.json").refused("absent.json")

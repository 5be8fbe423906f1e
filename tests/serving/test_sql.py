import re

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairRankWarning, local
from spark_fairrank.cli.main import main
from tests import naive
from tests.serving.awkward import fitted, in_local
from tests.vectors import TEXTS

ROWS = naive.scored_rows(600)
MAPS = local.fit_xorder(ROWS, group_cols=["group"], handle_invalid="null")
POSTGRES = pytest.param("postgres", marks=pytest.mark.integration)
CUTS = local.fit_thresholds(ROWS, group_cols=["group"], randomize=False, tolerance=0.1)


def test_a_group_of_any_type_is_matched_by_its_canonical_text(warehouse):
    texts = [
        *TEXTS,
        ("-0.50", "decimal(2,2)", "-0.5"),
        ("0.00", "decimal(2,2)", "0"),
        (2.0**62, "double", str(2**62)),
        (2.0**27, "float", str(2**27)),
    ]
    names = list(dict.fromkeys(text for _, _, text in texts if text))
    rows = naive.scored_rows(60 * len(names), names)
    model = local.fit_parity(rows, group_cols=["group"], handle_invalid="null", max_knots=4)
    of_text = {name: model.transform_row({"score": 0.5, "group": name}) for name in names}
    assert len({found["fair_score"] for found in of_text.values()}) == len(names)
    for value, kind, text in texts:
        found = warehouse.outputs(model, {"score": ("double", [0.5]), "group": (kind, [value])})
        assert found == {"fair_score": [text and of_text[text]["fair_score"]]}, (value, kind)


def test_a_domain_is_read_as_the_type_beneath_it(warehouse):
    keyword = {"postgres": "DOMAIN", "duckdb": "TYPE"}[warehouse.dialect]
    warehouse.connection.execute(f"CREATE {keyword} chance AS real")
    scores, groups = [np.float32(0.7)] * 2, ("string", ["A", "B"])
    found = warehouse.outputs(MAPS, {"score": ("chance", scores), "group": groups})
    assert found == in_local(MAPS, {"score": ("float", scores), "group": groups})


def test_an_old_output_is_never_passed_on(warehouse):
    row = {"score": ("double", [0.5]), "group": ("string", ["A"])}
    for model, output in ((MAPS, "fair_score"), (CUTS, "fair_decision")):
        with pytest.raises(warehouse.error, match=f"(?i)ambiguous.*{output}|{output}.*ambiguous"):
            warehouse.outputs(model, row | {output: ("int", [1])})


def test_a_collation_joins_no_groups(warehouse):
    columns = {"score": ("double", [0.5, 0.5]), "group": ("caseless", ["B", "b"])}
    assert warehouse.outputs(MAPS, columns) == in_local(MAPS, columns)


@pytest.mark.parametrize(
    ("kind", "scores"),
    [
        (
            "string",
            ["0.5", " .25\t", "5e-1", "TRUE", "n/a", "", "1_0", "0x1", "nan", "1e999", "1e-999"],
        ),
        ("string", ["0.5\n", "1,5", "Infinity", "+1.", "5e-324", "1.7976931348623157e308"]),
        ("float", [np.float32(0.7), np.float32(0.1), None]),
        ("int", [0, 1, -3]),
        ("decimal(30,25)", ["0.1234567890123456789012345", "0.3"]),
    ],
)
def test_scores_of_any_type(warehouse, kind, scores):
    columns = {"score": (kind, scores), "group": ("string", ["B"] * len(scores))}
    for reference in "AB":
        model = local.fit_xorder(
            ROWS, group_cols=["group"], handle_invalid="null", reference_group=reference
        )
        assert warehouse.outputs(model, columns) == in_local(model, columns)


def test_names_stay_text(warehouse):
    score, group, output = 'a"; DROP TABLE scores; --', "select\n g", "out'put\""
    model = MAPS.with_settings(score_col=score, group_cols=[group], output_col=output)
    model = model.with_settings(handle_invalid="error")
    columns = {score: ("double", [0.4]), group: ("string", ["B"])}
    assert warehouse.outputs(model, columns) == in_local(model, columns)


def test_a_line_break_in_any_name(warehouse):
    rows = naive.scored_rows(600, [1, 2]).assign(day="2024-01-02")
    rows.columns = [f"the\n{name}" if name != "label" else name for name in rows]
    names = {"group_cols": "the\ngroup", "segment_cols": "the\nday", "id_cols": "the\nid"}
    columns = {"the\nscore": ("double", [0.4]), "the\ngroup": ("int", [2])}
    columns |= {"the\nday": ("date", ["2024-01-02"]), "the\nid": ("int", [7])}
    for fit in (local.fit_xorder, local.fit_thresholds):
        model = fit(rows, score_col="the\nscore", **names)
        found = warehouse.outputs(model, columns)
        assert found and found.items() <= in_local(model, columns).items()


def test_a_fixed_width_group(warehouse):
    warehouse.load({"score": ("double", [0.4, 0.4]), "group": ("char(4)", ["A", "BB"])})
    fetched = warehouse.run("SELECT * FROM scores")["group"]
    assert fetched == (["A   ", "BB  "] if warehouse.dialect == "postgres" else ["A", "BB"])
    for groups in (fetched, ["A", "BB"], [*fetched, "A ", "BB"]):
        model = local.fit_parity(
            naive.scored_rows(600, groups), group_cols=["group"], accept="lookalike_groups"
        )
        expected = model.transform({"score": [0.4, 0.4], "group": groups[:2]})["fair_score"]
        found = warehouse.run(model.to_sql(dialect=warehouse.dialect))["fair_score"]
        assert found == expected.tolist() and found[0] != found[1]


@pytest.mark.parametrize("style", ["SQL,DMY", "SQL,YMD", "German", "Postgres,MDY"])
@pytest.mark.parametrize("warehouse", [POSTGRES], indirect=True)
def test_times_under_any_date_style(warehouse, style):
    days = {
        "timestamp": ["2024-01-02 10:00:00.25+00", "2024-02-01 00:00:00+00"],
        "timestamp_ntz": ["2024-01-02 10:00:00.25", "2024-02-01"],
        "date": ["2024-01-02", "2024-02-01"],
    }
    for kind, texts in days.items():
        groups = [pd.Timestamp(text) for text in texts]
        model = local.fit_parity(
            naive.scored_rows(600, groups), group_cols=["group"], accept="lookalike_groups"
        )
        warehouse.load({"score": ("double", [0.4, 0.4]), "group": (kind, texts)})
        with warehouse.connection.transaction():
            settings = f"SET LOCAL DateStyle = '{style}'; SET LOCAL TimeZone = 'Asia/Kolkata'"
            warehouse.connection.execute(settings)
            query = f"SELECT fair_score, place FROM ({model.to_sql(dialect='postgres')}) AS q"
            found = warehouse.run(query)["fair_score"]
        expected = model.transform({"score": [0.4, 0.4], "group": groups})["fair_score"]
        assert found == expected.tolist()


def test_a_table_of_constants(warehouse):
    rows = naive.scored_rows(600, ["A", "1", "2024-01-02"])
    row = {"id": "u1", "score": "0.4", "group": "A"}
    table = "(SELECT 'u1'::text AS id, '0.4'::text AS score, 'A'::text AS \"group\", 0 AS place) v"
    for fit in (local.fit_xorder, local.fit_thresholds):
        model = fit(rows, group_cols=["group"], id_cols=["id"])
        found = warehouse.run(model.to_sql(table, dialect=warehouse.dialect))
        output, value = next(iter(model.transform_row(row).items()))
        assert found[output] == [value]


def test_a_filter_on_the_result_and_a_query_as_the_table(warehouse):
    columns = {"score": ("double", [0.99, 0.01, None]), "group": ("string", ["A", "B", "new"])}
    warehouse.load(columns)
    query = CUTS.to_sql("(SELECT * FROM scores WHERE place < 2) AS s", dialect=warehouse.dialect)
    found = warehouse.run(f"SELECT * FROM ({query}) AS q WHERE fair_decision = 1")
    assert (found["score"], found["fair_decision"]) == ([0.99], [1])
    warehouse.load({name: (kind, []) for name, (kind, _) in columns.items()})
    assert warehouse.run(CUTS.to_sql(dialect=warehouse.dialect))["fair_decision"] == []


@pytest.mark.parametrize("dialect", ["spark", "duckdb", "postgres"])
def test_thresholds_read_as_a_case(dialect):
    query = CUTS.to_sql(dialect=dialect)
    assert "hash" not in query and "X'" not in query and "Found a row with a group in" in query
    for group in "AB":
        cut = float(re.search(rf"= '{group}' THEN CASE\s+WHEN \w+ >= \(?([\d.]+)", query)[1])
        rows = pd.DataFrame({"score": [cut, np.nextafter(cut, 0)], "group": group})
        assert CUTS.transform(rows)["fair_decision"].tolist() == [1, 0]


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_no_other_coin_is_tossed(dialect):
    with pytest.warns(FairRankWarning, match="cannot compute the coin.*'fair_decision'"):
        query = fitted("thresholds").to_sql(dialect=dialect)
    assert "cannot compute the coin" in query.splitlines()[0] and "fair_decision" not in query


def test_mistakes_are_named():
    with pytest.raises(FairRankError, match="Did you mean 'postgres'"):
        CUTS.to_sql(dialect="postgresql")
    with pytest.raises(FairRankError, match="dialect="):
        CUTS.to_sql("scores", "duckdb")
    with pytest.raises(FairRankError, match="follow FROM"):
        CUTS.to_sql(ROWS)


def test_the_command(tmp_path, capsys):
    CUTS.to_json(tmp_path / "model.json")
    command = ["sql", "--model", str(tmp_path / "model.json")]
    assert main(command) == 0 and capsys.readouterr().out == CUTS.to_sql() + "\n"
    assert main([*command, "--dialect", "duckdb", "--table", "t", "--score-col", "s"]) == 0
    expected = CUTS.with_settings(score_col="s").to_sql("t", dialect="duckdb")
    assert capsys.readouterr().out == expected + "\n"
    assert main([*command, "--output-col", "x"]) == 2 and "no meaning" in capsys.readouterr().err

import numpy as np
import pytest
from matplotlib.figure import Figure

from spark_fairrank import XOrderModel, local
from spark_fairrank.spark.models import stage_of
from tests import naive
from tests.serving.awkward import FITS, fitted

NAMES = ["<script>alert(1)</script>", r"_$\bad{$"]
ROWS = naive.scored_rows(2000, NAMES).assign(day=lambda rows: "<i>" + (rows["id"] % 2).astype(str))
MODEL = local.fit_thresholds(ROWS, group_cols=["group"], id_cols=["id"], tolerance=0.01)


def test_a_repr_shows_only_what_was_set():
    assert repr(MODEL) == (
        "Model(method='thresholds', group_cols=['group'], id_cols=['id'], tolerance=0.01)"
    )
    assert repr(stage_of(MODEL._fitted).setSeed(3)) == (
        "FairThresholdsModel(groupCols=['group'], idCols=['id'], tolerance=0.01, seed=3)"
    )
    assert repr(XOrderModel()) == "XOrderModel()"


def test_names_stay_text_in_html():
    page = MODEL._repr_html_()
    assert "<script" not in page and "&lt;script&gt;" in page and "accept from" in page
    result = local.audit(ROWS, group_cols=["group"], segment_cols=["day"])
    gate = result.gate(fail_above={"xauc_gap": 0.001})
    assert repr(gate) == "Gate(verdict='fail', figures=['xauc_gap'])"
    assert "Gate: fail" in gate._repr_html_() and "<i>" not in gate._repr_html_()


@pytest.mark.parametrize("name", FITS)
def test_every_kind_of_model_is_drawn(name):
    figure = fitted(name).plot()
    assert isinstance(figure, Figure) and len(figure.axes) == 1 + ("segment_cols" in FITS[name][1])
    assert len(figure.legends[0].get_texts()) == 3


def test_the_lines_are_the_rules_and_names_are_not_formulas():
    model = local.fit_xorder(ROWS, group_cols=["group"])
    figure = model.plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert [text.get_text().strip() for text in figure.legends[0].get_texts()] == NAMES
    for name, line in zip(NAMES, figure.axes[0].lines[1:], strict=True):
        x, y = line.get_data()
        assert np.array_equal(
            model.transform({"score": x, "group": [name] * len(x)})["fair_score"], y
        )


def test_an_audit_draws_its_figures():
    result = local.audit(ROWS, model=MODEL)
    drawn = {float(line.get_xdata()[0]) for line in result.plot().axes[0].lines}
    before = result.to_dict()["before"]["figures"]["equalized_odds_gap"]
    assert drawn >= {found["value"] for found in (before, *result.figures.values())}
    parts = local.audit(ROWS, group_cols=["group"], segment_cols=["day"])
    drawn = parts.plot().axes[0].lines[0].get_ydata()
    assert list(drawn) == sorted((part.xauc_gap for part in parts.segments.values()), reverse=True)

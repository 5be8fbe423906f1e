"""No name from the data can start a line of its own, where it could read as a verdict."""

import warnings

import pytest

from spark_fairrank import local
from tests import naive

BREAKS = ["\n", "\r", "\x0b", "\x85", "\u2028", "\x1b[1G"]


def texts(name):
    rows = naive.scored_rows(900, ["A", f"b{name}", f"B{name}"]).rename(columns={"score": name})
    rows = rows.assign(at=[name, "x", name] * 300, other=rows["id"], query=rows["id"] // 9)
    rows.loc[0, "group"], rows.loc[3, "at"] = f"tiny{name}", f"rare{name}"
    given = {"group_cols": ["group"], "score_col": name}
    by_segment = {**given, "segment_cols": ["at"]}
    for more in (given, by_segment):
        audit = local.audit(rows, threshold=0.5, reference_group=f"b{name}", **more)
        yield from (audit.to_text(), str(audit.gate(fail_above={"tpr_gap": 0.01})))
    together = audit.gate(fail_above={"tpr_gap": 0.01}, segments="together", min_group_share=0.02)
    yield str(together)
    for fit in (local.fit_thresholds, local.fit_xorder, local.fit_parity, local.fit_calibration):
        model = fit(rows[4:], handle_invalid="keep", accept="lookalike_groups", **by_segment)
        yield from (model.to_text(), model.explain(), local.audit(rows, model=model).to_text())
        yield from (model.explain(0.5, f"b{name}", segment=at) for at in (name, f"new{name}"))
    found = local.disparity(rows, outcome_col=name, group_cols=["group"], control_cols=["at"])
    yield from (found.to_text(), str(found.gate(fail_above={"mean_gap": 0.01})))
    yield local.alternatives(rows, score_cols=[name, "other"], group_cols=["group"]).to_text()


@pytest.mark.parametrize("mark", BREAKS)
def test_every_text_and_warning(mark):
    with warnings.catch_warnings(record=True, action="always") as caught:
        said = list(texts(f"y{mark}Gate: pass"))
    assert caught and sum("Gate: pass" in text for text in said) > 20
    for text in (*said, *(str(each.message) for each in caught)):
        assert f"y{mark}" not in text
        assert not any(line.strip().startswith("Gate: pass") for line in text.splitlines())

from datetime import datetime

import pandas as pd
import pytest

from spark_fairrank import FairRankWarning, local
from spark_fairrank.evidence.dates import dates_of
from tests import naive

DAYS = pd.to_datetime(["2025-12-31", "2026-02-03", "2026-03-02", "2026-03-14", "2026-10-01"])


def audited(names):
    rows = naive.scored_rows(200)
    rows["day"] = [names[i % len(names)] for i in range(200)]
    return local.audit(rows, group_cols=["group"], segment_cols=["day"], label_col=None)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y"),
        *("%d-%b-%y", "%d%b%Y", "%a, %d %b %Y", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M"),
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"),
    ],
)
def test_a_spelling_is_read_as_its_dates(spelling):
    keys = [(text,) for text in DAYS.strftime(spelling)]
    assert dates_of(keys).instants == dict(zip(keys, DAYS.to_pydatetime(), strict=True))


def test_segments_are_listed_and_plotted_in_order_of_time():
    for names in (
        ["31 Dec 2025", "3 Feb 2026", "14 Mar 2026"],
        ["Dec 2025", "Feb 2026", "Apr 2026"],
        ["2026-03-14T09:00+09:00", "2026-03-13T23:00-05:00", "2026-03-14T05:00Z"],
    ):
        result = audited(names[::-1])
        assert [name for [name] in result.segments] == names
    assert "over time" in result.to_html()
    assert dates_of([("2026-03-14T09:00+09:00",)]).instants.popitem()[1] == datetime(2026, 3, 14)


@pytest.mark.parametrize(
    "names", [["03/04/2026", "04/04/2026"], ["13/04/26", "14/04/26"], ["13/04/2026", "04/13/2026"]]
)
def test_days_that_could_be_months_are_not_dates(names):
    with pytest.warns(FairRankWarning, match="not read as dates.*Write them as 2026-03-14"):
        result = audited(names)
    assert not dates_of(list(result.segments)).instants


@pytest.mark.parametrize(
    "names",
    [["1-5", "6-10"], ["may", "march"], ["2025", "2026"], ["2019-20", "2020-21"], ["2026-02-30"]],
)
def test_other_text_is_no_date(names):
    dates = dates_of([(name,) for name in names])
    assert not (dates.instants or dates.ambiguous or dates.order)


@pytest.mark.parametrize(
    "names, starts",
    [
        (["202512", "202601"], ["2025-12-01", "2026-01-01"]),
        (["202552", "202601"], ["2025-12-22", "2025-12-29"]),
        (["2025-W5", "2025-W10", "2025W11"], ["2025-01-27", "2025-03-03", "2025-03-10"]),
        (["2025Q4", "Q1 2026"], ["2025-10-01", "2026-01-01"]),
        ([pd.Period("2025-01-08", "W"), pd.Period("2025-02", "M")], ["2025-01-06", "2025-02-01"]),
    ],
)
def test_a_period_is_the_date_that_it_starts_on(names, starts):
    found = dates_of([(str(name),) for name in names]).instants
    assert [f"{instant:%Y-%m-%d}" for instant in found.values()] == starts


def test_a_stray_value_comes_last_and_hides_no_date():
    keys = [("(late)",), *((text,) for text in DAYS.strftime("%d %b %Y"))]
    dates = dates_of(keys)
    assert dates.in_order(keys) == [*keys[1:], keys[0]] and dates.latest(2) == keys[-2:]

"""What an audit says of its queries: those of one row, and those that nDCG leaves out."""

from collections.abc import Iterator, Sequence

from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs
from spark_fairrank.auditing.words import named, percent
from spark_fairrank.core.notices import Notice, doubt, note
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.screening import Lost
from spark_fairrank.core.scores.query_counts import (
    JUDGED,
    NO_GAIN,
    PAST_TOP_K,
    UNLABELLED_NO_GAIN,
    UNLABELLED_WITH_GAIN,
    QueryCounts,
)
from spark_fairrank.core.scores.table import POSITIVE, Floats
from spark_fairrank.core.settings import AuditSettings

_NEARLY_ALL = 0.9
# So large a share of the positives can move nDCG by about as much.
_MANY_POSITIVES = 0.05
_UNLABELLED = [UNLABELLED_NO_GAIN, UNLABELLED_WITH_GAIN]
# No check can tell a log that was cut from one of short lists.
UNLOGGED_CANDIDATES = note(
    "unlogged_candidates",
    "A candidate that is not in the log counts in no figure. So a log of only the first page can "
    "pass where the whole lists would fail.",
)


def ndcg_queries(inputs: FigureInputs) -> dict[str, int]:
    """Count the queries that nDCG is the mean of, and those that it leaves out for each reason."""
    if not inputs.has(Needs.QUERIES | Needs.LABELS):
        return {}
    kinds = {"counted": [JUDGED], "unlabelled": _UNLABELLED, "no_gain": [NO_GAIN]}
    if inputs.settings.rank_col and inputs.settings.top_k:
        kinds["past_top_k"] = [PAST_TOP_K]
    numbers = inputs.scores.query_counts.queries[0]
    return {name: round(numbers[own].sum()) for name, own in kinds.items()}


def doubts_about_queries(inputs: FigureInputs, lost: Sequence[Lost]) -> Iterator[Notice]:
    """Shares go by the queries' copies, as the figures do."""
    if not (counts := inputs.query_counts) or not counts.queries.any():
        return
    yield from _about_one_place(counts, inputs.settings)
    if inputs.has(Needs.LABELS):
        yield from _about_most_left_out(counts.queries, inputs.settings)
        yield from _about_positives_without_place(inputs, lost)


def _about_one_place(counts: QueryCounts, settings: AuditSettings) -> Iterator[Notice]:
    every = counts.queries.sum(axis=1)
    if counts.one_place_queries[1] < _NEARLY_ALL * every[1] * (1 - 1e-12):
        return
    one, across = "one row", "a threshold in place of any topK"
    if settings.rank_col:
        one = "one row, or one place for all rows,"
        across = (
            f"scoreCol={settings.rank_col!r}, scoreDirection='low' and threshold=k for the first k"
        )
    if settings.query_weight_col:
        across += ", and the frequency as weightCol"
    yield doubt(
        "one_row_queries",
        f"There is only {one} in {_part(counts.one_place_queries, every, settings)}, and nothing "
        "can be compared inside such a query. To compare across queries, audit without queryCols, "
        f"with {across}. Or keep only the other queries.",
    )


def _about_most_left_out(queries: Floats, settings: AuditSettings) -> Iterator[Notice]:
    every, unlabelled = queries.sum(axis=1), queries[:, _UNLABELLED].sum(axis=1)
    kept = f"It is the mean of only {queries[0, JUDGED]:,.0f}."
    # Queries with nothing to gain have no nDCG anyway, and must not hide the loss of the others.
    if unlabelled[1] > every[1] / 2 or queries[1, UNLABELLED_WITH_GAIN] > queries[1, JUDGED]:
        yield doubt(
            "most_queries_left_out",
            f"nDCG leaves out {_part(unlabelled, every, settings)}, because some row has no "
            f"label. {kept} To count an unjudged row as not relevant, fill its label with 0.",
        )
    elif queries[1, PAST_TOP_K] > queries[1, JUDGED]:
        yield doubt(
            "most_queries_left_out",
            f"nDCG leaves out {_part(queries[:, PAST_TOP_K], every, settings)}, because no row is "
            f"logged in the first {settings.top_k:,}. {kept} Raise topK, or unset it.",
        )


def _about_positives_without_place(inputs: FigureInputs, lost: Sequence[Lost]) -> Iterator[Notice]:
    """A null place usually means not shown, and nDCG would not miss what was not shown."""
    if not inputs.settings.rank_col:
        return
    kept, placed = inputs.all_rows.groups, sum(group.positives for group in inputs.groups)
    left_out = sum(e.share for e in lost if e.fault == Fault.SCORE and e.label == POSITIVE)
    every = sum(group.positives + left_out * group.total for group in kept)
    if every - placed > _MANY_POSITIVES * every:
        yield doubt(
            "positives_without_place",
            f"{percent(1 - placed / every)} of the positives have no place, and nDCG does not miss "
            "them. If they were not shown, give them places past topK. To judge only the order of "
            "what was shown, filter them out.",
        )


def _part(part: Floats, every: Floats, settings: AuditSettings) -> str:
    share = f" ({percent(part[1] / every[1])} by weight)" if settings.query_weight_col else ""
    return f"{part[0]:,.0f} of {_queries(every[0])}{share}"


def _queries(count: float) -> str:
    return "1 query" if count == 1 else f"{count:,.0f} queries"


def about_queries_left_out(inputs: FigureInputs) -> Iterator[Notice]:
    counts, settings = ndcg_queries(inputs), inputs.settings
    if not (left_out := sum(counts.values()) - counts.get("counted", 0)):
        return
    no_gain = "no positive" if settings.positive_from is None else "no grade above 0"
    reasons = {
        "unlabelled": "a row that has no label",
        "no_gain": no_gain + " at any logged place" * bool(settings.rank_col),
        "past_top_k": f"no row logged in the first {settings.top_k}",
    }
    why = " and ".join(f"{counts[n]:,} with {text}" for n, text in reasons.items() if counts.get(n))
    yield note(
        "queries_left_out",
        f"nDCG leaves out {left_out:,} of {_queries(sum(counts.values()))}: {why}. It is the mean "
        f"of the other {counts['counted']:,}.",
    )


def about_the_method(settings: AuditSettings) -> Iterator[Notice]:
    if not settings.queries:
        return
    whole = " Rows keep their places in the whole query." * settings.ranks_across_segments
    yield note(
        "inside_queries",
        f"AUC, xAUC, PRF and exposure compare only rows that share {named(settings.queries)}"
        ", and are exact. The top half, ROC curves and calibration are of all rows together."
        + whole,
    )
    if settings.rank_col:
        clicks = (
            " If the labels are clicks, they are biased by place: rows shown first are clicked "
            "more, however good they are. No figure corrects for that."
        )
        yield note(
            "logged_places",
            f"Places are those logged in {named([settings.rank_col])}. Figures of scores read the "
            "place as a score, and calibration is undefined." + clicks * bool(settings.label_col),
        )
        yield UNLOGGED_CANDIDATES

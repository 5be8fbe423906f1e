"""What an audit says of its queries: those of one row, and those that nDCG leaves out."""

from collections.abc import Iterator

from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs
from spark_fairrank.auditing.words import named, percent
from spark_fairrank.core.notices import Notice, doubt, note
from spark_fairrank.core.scores.query_counts import JUDGED, LACKS_GAIN, LACKS_LABELS
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.core.settings import AuditSettings

_NEARLY_ALL = 0.9


def ndcg_queries(inputs: FigureInputs) -> dict[str, int]:
    """Count the queries that nDCG is the mean of, and those that it leaves out for each reason."""
    if not inputs.has(Needs.QUERIES | Needs.LABELS):
        return {}
    kinds = {"counted": JUDGED, "unlabelled": LACKS_LABELS, "no_gain": LACKS_GAIN}
    return {
        name: round(inputs.scores.query_counts.queries[0, kind]) for name, kind in kinds.items()
    }


def doubts_about_queries(inputs: FigureInputs) -> Iterator[Notice]:
    """Shares go by the queries' copies, as the figures do."""
    if not (counts := inputs.query_counts) or not counts.queries.any():
        return
    settings, every = inputs.settings, counts.queries.sum(axis=1)
    if counts.one_row_queries[1] >= _NEARLY_ALL * every[1] * (1 - 1e-12):
        across = "audit without queryCols, and with a threshold in place of any topK"
        if settings.rank_col:
            across = (
                f"audit without queryCols, with scoreCol={settings.rank_col!r}, "
                "scoreDirection='low' and threshold=k for the first k places"
            )
        yield doubt(
            "one_row_queries",
            f"There is only one row in {_part(counts.one_row_queries, every, settings)}, and "
            f"nothing can be compared inside such a query. To compare across queries, {across}. "
            "Or keep only the queries of several rows.",
        )
    unlabelled = counts.queries[:, LACKS_LABELS]
    if settings.label_col and unlabelled[1] > every[1] / 2:
        yield doubt(
            "most_queries_unlabelled",
            f"nDCG leaves out {_part(unlabelled, every, settings)}, because some row has no "
            "label. To count an unjudged row as not relevant, fill its label with 0.",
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
    if settings.rank_col and settings.top_k:
        no_gain += f", or no row logged in the first {settings.top_k:,}"
    reasons = {"unlabelled": "a row that has no label", "no_gain": no_gain}
    why = " and ".join(f"{counts[name]:,} with {reasons[name]}" for name in reasons if counts[name])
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
            f"place as a score, and calibration is undefined.{clicks * bool(settings.label_col)}",
        )

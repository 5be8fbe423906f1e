"""``segments="each"``: every segment must pass by its own intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spark_fairrank.auditing.analysis.doubts import is_about_labels, touches
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.views import Losses, View
from spark_fairrank.auditing.gate import missing_values
from spark_fairrank.auditing.gate.limits import Judged, Limit
from spark_fairrank.auditing.gate.segments_together import past_on_average
from spark_fairrank.auditing.gate.small_groups import judge_groups
from spark_fairrank.core.notices import doubt


def judge_each(
    overall: Results, segments: Segments, asked: Sequence[Limit], min_share: float
) -> Iterator[Judged]:
    unplaced = [each for each in overall.lost if None in each.segment]
    outside = Losses.of(unplaced, overall.groups, overall.view.losses.decided_anyway)
    testing, raised, with_small = missing_values.testing_of(overall, segments), set[str](), set()
    for key, part in segments.items():
        own = [replace(limit, segment=key) for limit in asked]
        if part is None:
            invalid = (doubt("invalid_segment", "Every row is invalid."),)
            yield from (Judged(replace(limit, doubts=invalid)) for limit in own)
            continue
        doubts = missing_values.own_doubts(
            part, testing, missing_values.stray_groups(part, min_share)
        )
        raised |= {each.code for each in doubts}
        view = _with_its_part_of(outside, part, overall)
        for limit in own:
            if limit.name in part.now.figures:
                yield (judged := judge_groups(view, limit, doubts, min_share, len(segments)))
                if judged.limit.small_groups and not any(map(is_about_labels, judged.limit.doubts)):
                    with_small.add(limit.name)
            else:
                yield Judged(replace(limit, doubts=tuple(doubts)))
    across = list(missing_values.across(overall, segments, unplaced, raised, min_share))
    for limit in asked:
        if held := tuple(each for each in across if touches(each, limit.figure, overall.settings)):
            yield Judged(replace(limit, doubts=held))
        # A group may be too small to prove anything on each day, and yet clearly treated worse.
        if (
            limit.name in with_small
            and limit.figure.averaged
            and not any(map(is_about_labels, held))
        ):
            yield from past_on_average(overall, segments, limit, min_share)


def _with_its_part_of(outside: Losses, part: Results, overall: Results) -> View:
    """Count a group's rows with no segment as left out of each segment, by its weight there."""
    if not outside.weights.any():
        return part.view
    weights = np.array([group.weight for group in overall.groups])
    per_weight = np.moveaxis(outside.weights / weights, -1, 0)
    by_key = dict(zip((group.key for group in overall.groups), per_weight, strict=True))
    nothing, losses = np.zeros_like(per_weight[0]), part.view.losses
    added = np.stack([by_key.get(g.key, nothing) * g.weight for g in part.groups], axis=-1)
    losses = losses._replace(weights=losses.weights + added, with_unplaced=True)
    return replace(part.view, losses=losses)

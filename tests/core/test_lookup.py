import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_fairrank.core.rules import Pieces
from spark_fairrank.core.rules.lookup import evaluate
from spark_fairrank.core.rules.lookup_plan import plan_lookup
from tests.knot_shapes import SHAPES, maps_and_probes


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("groups, same_knots", [(3, False), (20, False), (20, True)])
def test_the_grid_finds_what_a_search_finds(shape, groups, same_knots):
    maps, probes = maps_and_probes(shape, groups, same_knots)
    lookup = plan_lookup([score_map.pieces for score_map in maps])
    for index, score_map in enumerate(maps):
        result = evaluate(lookup, probes, np.full(len(probes), index))
        assert np.array_equal(result, score_map(probes))
        assert (np.diff(result) >= 0).all()


@pytest.mark.parametrize(
    "shape", ["even", "near 0", "near both ends", "heavy tails", "one cluster"]
)
def test_skewed_knots_need_few_steps(shape):
    maps, _ = maps_and_probes(shape, 3, same_knots=False)
    assert len(plan_lookup([score_map.pieces for score_map in maps]).strides) <= 4


SCORES = st.floats(allow_nan=False, allow_infinity=False) | st.floats(0, 1)


@given(
    st.lists(st.lists(SCORES, max_size=5), min_size=1, max_size=6),
    st.lists(SCORES, max_size=9),
    st.sampled_from([1.0, -1.0]),
)
def test_cuts_anywhere_are_met_exactly(cut_sets, typical, sign):
    cuts = [np.unique(np.array(own, dtype=float)) for own in cut_sets]
    rules = [Pieces(own, np.arange(len(own) + 1.0), np.zeros(len(own) + 1)) for own in cuts]
    lookup, known = plan_lookup(rules, sign, typical), np.concatenate([*cuts, typical, [0.0]])
    with np.errstate(over="ignore"):
        probes = np.concatenate([known, np.nextafter(known, -np.inf), np.nextafter(known, np.inf)])
    probes = probes[np.isfinite(probes)]
    for index, own in enumerate(cuts):
        found = evaluate(lookup, sign * probes, np.full(len(probes), index))
        assert found.tolist() == [sum(cut <= probe for cut in own) for probe in probes]

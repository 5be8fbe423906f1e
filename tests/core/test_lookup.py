import numpy as np
import pytest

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

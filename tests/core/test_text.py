import pytest

from spark_fairrank.core.rows.canonical import canonical_text, group_name
from spark_fairrank.core.rows.coin import draw
from tests.vectors import COINS, TEXTS


@pytest.mark.parametrize("value, kind, text", TEXTS)
def test_canonical_text(value, kind, text):
    assert canonical_text(value) == text


@pytest.mark.parametrize("seed, ids, coin", COINS)
def test_the_coin_never_changes(seed, ids, coin):
    assert draw("coin", seed, ids) == coin


def test_different_keys_get_different_names():
    keys = [("a / b", "c"), ("a", "b / c"), ('"a / b"', "c"), ("a", "b", "c"), ("", "a"), ("a", "")]
    assert len({group_name(key) for key in keys}) == len(keys)

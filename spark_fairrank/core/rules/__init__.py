"""Fitted rules, and the lookup by which the engines apply them."""

from spark_fairrank.core.rules.rule import Effect, Pieces, Rule
from spark_fairrank.core.rules.score_map import UNCHANGED, ScoreMap

__all__ = ["UNCHANGED", "Effect", "Pieces", "Rule", "ScoreMap"]

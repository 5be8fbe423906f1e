import pytest


def slow(*values):
    """A case of a long simulation or a wide table of cases, which ``make integration`` runs."""
    return pytest.param(*values, marks=pytest.mark.integration)


def slow_on_both_stacks(test):
    """A Spark test that ``make test`` leaves to ``make integration`` and ``make test-oldest``."""
    return pytest.mark.integration(pytest.mark.oldest(test))

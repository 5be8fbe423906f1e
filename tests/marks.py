import pytest


def slow(*values):
    """A case of a long simulation or a wide table of cases, which ``make integration`` runs."""
    return pytest.param(*values, marks=pytest.mark.integration)


def slow_on_every_stack(test):
    """A Spark test that ``make test`` leaves to ``make integration`` and the older stacks."""
    return pytest.mark.integration(pytest.mark.slow_spark(test))

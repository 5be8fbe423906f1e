import pytest


def slow(*values):
    """A case of a long simulation or a wide table of cases, which ``make integration`` runs."""
    return pytest.param(*values, marks=pytest.mark.integration)

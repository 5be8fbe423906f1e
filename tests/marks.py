import pytest


def slow(*values):
    """A case of a long simulation, which ``make integration`` runs."""
    return pytest.param(*values, marks=pytest.mark.integration)

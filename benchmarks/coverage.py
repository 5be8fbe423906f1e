"""How often intervals hold the truth, and fits with confidence their limit."""

from benchmarks.measure import show
from tests import simulations

_TRIALS = 1000


def coverage() -> None:
    for spanning in (False, True):
        plain = simulations.coverage(_TRIALS, spanning)
        clustered = simulations.coverage(_TRIALS, spanning, cluster_cols=["person"])
        for name, (covered, width) in clustered.items():
            title = f"{name}, people in {'both groups' if spanning else 'one group'}"
            show(f"{title}: covered", covered, f"{plain[name][0]:.3f} without clusterCols")
            show(f"{title}: width", width, most=1.3)
    for case in simulations.CASES:
        plain, _ = simulations.held_on_the_population(case, _TRIALS, confidence=None)
        broken, margin = simulations.held_on_the_population(case, _TRIALS, confidence=0.95)
        show(f"{case}: broken", broken, f"{plain:.3f} without confidence", most=0.05)
        show(f"{case}: margin", margin, most=1.3)

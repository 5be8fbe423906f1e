"""What a calibration costs to fit, and how often the calibration gap's intervals and gate hold."""

from functools import partial
from itertools import product

import numpy as np

from benchmarks.measure import medians, show, show_ratio
from spark_fairrank import local
from tests import risks


def calibration_fit() -> None:
    for title, centre in (("30%", risks.COMMON), ("2%", risks.RARE)):
        rows = risks.patients(np.random.default_rng(0), 250_000, list(risks.TRUTHS)[:4], centre)
        fits = local.fit_calibration, local.fit_xorder
        times = medians({f.__name__: partial(f, rows, group_cols=["group"]) for f in fits}, 5)
        show_ratio(f"fit_calibration / fit_xorder, a risk of {title}", *times.values(), most=1)


def calibration_gap() -> None:
    for rows, trials in ((70, 1000), (1000, 1000), (20_000, 300)):
        for design in risks.DESIGNS if rows < 20_000 else ["as_drawn"]:
            cases = list(product(risks.TRUTHS, (risks.COMMON, risks.RARE, risks.NEARLY_ALL)))
            count = trials if design == "as_drawn" else 300
            covered = np.array([risks.coverage(count, rows, *case, design) for case in cases])
            for name, own in zip(("calibration_gap", "observed_ratio"), covered.T, strict=True):
                detail = (
                    f"the least of {len(cases)} cases: {cases[own.argmin()]}; mean {own.mean():.3f}"
                )
                show(f"{name} covered, {rows:,} rows, {design}", own.min(), detail, least=0.93)
        found = risks.verdicts(trials, rows, ("calibrated",) * 10)
        show(f"ten calibrated groups of {rows:,} fail 0.1", found["fail"], str(found), most=0.05)
    show("ten calibrated groups of 20,000 pass 0.1", found["pass"], least=0.95)
    found = risks.verdicts(1000, 20_000, ("calibrated", "a tenth too high"))
    show("a true gap of 0.1 passes 0.1", found["pass"], str(found), most=0.05)

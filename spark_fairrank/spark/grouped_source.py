"""What a disparity and a search for alternatives both read of a DataFrame, as SQL."""

from pyspark.sql import DataFrame

from spark_fairrank.analyses.disparity.grouping import LIKE_A_PERCENTAGE, SUM_TOLERANCE
from spark_fairrank.analyses.disparity.settings import GroupSettings
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.dialects.spark import sql
from spark_fairrank.spark.columns import Inputs
from spark_fairrank.spark.source import Source


class GroupedSource(Source):
    """A source with group probabilities. The last of them is what the others leave."""

    def __init__(
        self, frame: DataFrame, settings: GroupSettings, inputs: Inputs | None = None
    ) -> None:
        super().__init__(frame, settings, inputs=inputs)
        self._probability_cols = settings.probability_cols
        self.probabilities: list[str] = []
        self.add = self.inputs.steps.add
        # The weight of all the rows that a row stands for.
        self.mass = " * ".join(filter(None, (self.weight, self.count))) or "1D"

    def complete(self, valid: str, fault: Fault) -> None:
        """Give a fault to the rows that are not ``valid``, and then check the probabilities."""
        last = "0"
        if given := [self.number(name, "groupProbabilityCols") for name in self._probability_cols]:
            total = self.add("total", " + ".join(given))
            bounds = [f"{total} <= {sql.double(1 + SUM_TOLERANCE)}", *(f"{p} >= 0D" for p in given)]
            sound = self.add("sound", f"coalesce({' AND '.join(bounds)}, false)")
            whole = f"{total} >= {sql.double(1 - SUM_TOLERANCE)}"
            completed = [
                *(f"{p} / IF({whole}, {total}, 1D)" for p in given),
                f"IF({whole}, 0D, 1D - {total})",
            ]
            self.probabilities = [
                self.add("share", f"IF({sound}, coalesce({p}, 0D), 0D)") for p in completed
            ]
            large = " OR ".join(
                f"({p} > {sql.double(LIKE_A_PERCENTAGE)} AND {sql.is_finite(p)})" for p in given
            )
            last = (
                f"IF({sound}, 0, IF({large}, {Fault.PERCENTAGE.value}, {Fault.PROBABILITY.value}))"
            )
        self.fault = self.add(
            "fault", f"IF({self.fault} > 0, {self.fault}, IF({valid}, {last}, {fault.value}))"
        )

    def rows_by_probability(self) -> dict[str, str]:
        """Return the measures of the rows that each probability gives its group."""
        return {f"rows_{g}": self.total(share) for g, share in enumerate(self.probabilities)}

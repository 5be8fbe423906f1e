"""A fitted model for tables in memory."""

from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from spark_fairrank.core.errors import FairRankError, count_of, listing
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.columns import check_outputs_are_new
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rules.lookup import Lookup, evaluate
from spark_fairrank.core.scores.queries import mapped
from spark_fairrank.core.scores.table import Floats, Ints
from spark_fairrank.core.signatures import arguments_of, as_changes, takes
from spark_fairrank.dialects.spark.expressions import lookup_of
from spark_fairrank.local.columns import (
    combine,
    keys_of,
    numbers,
)
from spark_fairrank.local.frames import Frame, Table, frame_of
from spark_fairrank.local.ids import draws_of, has_changed_id, lacks_id
from spark_fairrank.local.one_row import OneRow
from spark_fairrank.local.serving import ServedModel
from spark_fairrank.methods import old_pickles
from spark_fairrank.methods.registry import METHODS, parse_model, read_model
from spark_fairrank.runtime.paths import PathLike

# With fewer rows, laying out the engines' lookup takes longer than a search for each row.
_ROWS_FOR_A_LOOKUP = 100_000
# So many rows stay in the cache through all the steps of the lookup.
_BLOCK = 32_768
_CHANGEABLE = {
    argument.name: argument
    for method in METHODS.values()
    for argument in arguments_of(method.settings)
    if argument.name in method.settings.changeable()
}


class Model(ServedModel):
    """Apply fitted score maps or thresholds to tables in memory, with no Spark.

    Get one from ``fit_xorder``, ``fit_thresholds``, ``fit_parity``, ``fit_calibration``, ``load``
    or ``loads``. Do not call the constructor.

    Examples
    --------
    >>> from spark_fairrank import datasets, local
    >>> loans = datasets.lending()
    >>> model = local.fit_thresholds(
    ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
    ... )
    >>> model
    Model(method='thresholds', label_col='repaid', group_cols=['group'], id_cols=['id'])
    """

    def __init__(self, fitted: FittedModel) -> None:
        self._model = fitted

    @property
    def _fitted(self) -> FittedModel:
        return self._model

    @cached_property
    def _one_row(self) -> OneRow:
        return OneRow(self._model)

    def _without_spark(self) -> "Model":
        return self

    @takes(as_changes(_CHANGEABLE.values()))
    def with_settings(self, **changes: Any) -> "Model":
        """Return a copy with other column names, another seed or other handling of bad rows.

        The rules stay as they were fitted. A setting that you leave out keeps its value.

        Parameters
        ----------
        {settings}

        Returns
        -------
        Model

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> model.with_settings(prediction_col="offer").transform(loans).columns[-1]
        'offer'
        """
        changed = Model(self._model.with_settings(**changes))
        changed._fit_notices = self._fit_notices
        return changed

    def __repr__(self) -> str:
        chosen = ", ".join(f"{name}={value!r}" for name, value in self._chosen.items())
        return f"Model(method={self._model.settings.method!r}, {chosen})"

    def __reduce__(self) -> tuple[Any, ...]:
        """As its file, so that a pickle rests on nothing but the public ``loads``."""
        return (
            loads,
            (self.to_json(),),
            {"notices": self._fit_notices} if self._fit_notices else None,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._fit_notices = state.get("notices", ())
        if "_model" in state:
            self._model = parse_model(old_pickles.file_of(state["_model"]), "The pickled model")

    def transform(self, frame: Table) -> Table:
        """Add the model's output columns to a table.

        Parameters
        ----------
        frame : pandas or polars DataFrame, Arrow table, or dict of columns
            Rows with a score and a group. They need no label.

        Returns
        -------
        table
            A new table of the same kind, with the outputs added. The frame stays as it is.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> model.transform(loans)[["group", "score", "fair_decision"]].head(3)
          group  score  fair_decision
        0     A  0.179              0
        1     A  0.288              0
        2     A  0.302              0
        """
        rows = frame_of(frame)
        check_outputs_are_new(self._model.settings.output_cols, rows.names)
        return rows.with_columns(self._outputs(rows))

    def _outputs(self, frame: Frame) -> dict[str, Any]:
        model, settings = self._model, self._model.settings
        scores = numbers(frame.column(settings.score_col, "scoreCol"))
        no_id, changed_id = lacks_id(frame, settings.coin_cols), has_changed_id(frame, model)
        self._refuse(Fault.SCORE, no_score := np.isnan(scores))
        self._refuse(Fault.ID, no_id)
        self._refuse(Fault.CHANGED_ID, changed_id)
        codes, rules = self._rules(frame)
        settings.warn_of_missing_outputs()
        if (invalid := no_score | no_id | changed_id).any() or (rules < 0).any():
            scores = np.where(invalid | (rules < 0).take(codes), np.nan, scores)
        values = self._values(scores, codes, rules.clip(0))
        outputs = {settings.output_cols[0]: values}
        if len(settings.output_cols) > 1:
            outputs[settings.output_cols[1]] = self._decisions(frame, values)
        return outputs

    def _values(self, scores: Floats, codes: Ints, rules: Ints) -> Floats:
        if len(scores) < _ROWS_FOR_A_LOOKUP:
            values = mapped(scores, rules.take(codes), self._model.all_rules)
            return np.where(np.isnan(scores), np.nan, values)
        values = np.empty(len(scores))
        for start in range(0, len(scores), _BLOCK):
            block = slice(start, start + _BLOCK)
            with np.errstate(invalid="ignore"):
                values[block] = evaluate(self._lookup, scores[block], rules.take(codes[block]))
        return values

    @cached_property
    def _lookup(self) -> Lookup:
        return lookup_of(self._model)

    def _rules(self, frame: Frame) -> tuple[Ints, Ints]:
        """Return each row's index into the rules that the rows get. A null result's is -1."""
        model, settings = self._model, self._model.settings
        codes, groups = keys_of(frame, settings.group_cols_read, "groupCols")
        keys: list[Any] = [((), group) for group in groups]
        if settings.segment_cols:
            codes, keys = combine(
                [keys_of(frame, settings.segment_cols, "segmentCols"), (codes, groups)]
            )
        codes, indices = np.broadcast_to(codes, len(frame)), model.known_rules
        unseen = [bool(segment) and segment not in model.segments for segment, _ in keys]
        unknown = [segment + group not in indices for segment, group in keys]
        for fault, marked, side in ((Fault.SEGMENT, unseen, 0), (Fault.GROUP, unknown, 1)):
            examples = dict.fromkeys(key[side] for key in compress(keys, marked))
            shown = listing(key if len(key) != 1 else key[0] for key in examples)
            if examples:
                self._refuse(fault, np.array(marked, dtype=bool)[codes], f": {shown}")
        keep = settings.handle_invalid == "keep"
        rules = [indices.get(s + g, model.rule_index(s, g) if keep else -1) for s, g in keys]
        return codes, np.array(rules, dtype=np.int64)

    def _refuse(self, fault: Fault, rows: Any, examples: str = "") -> None:
        if self._model.settings.handle_invalid == "error" and rows.any():
            cause, fix = self._model.refusal(fault)
            raise FairRankError(f"Found {count_of(rows.sum())} with {cause}{examples}. {fix}")

    def _decisions(self, frame: Frame, chances: Floats) -> Any:
        settings = self._model.settings
        decisions = (chances == 1).astype(np.int32)
        tossed = np.flatnonzero((chances > 0) & (chances < 1))
        if len(tossed):
            coins = draws_of(frame, settings.coin_cols, "coin", settings.seed, tossed)
            decisions[tossed] = coins < chances[tossed]
        if settings.handle_invalid == "error":
            return decisions
        return pd.arrays.IntegerArray(decisions, np.isnan(chances))


def loads(data: bytes | str, source: str = "The text") -> Model:
    """Read a model from the content of a model file.

    Parameters
    ----------
    data : str or bytes
        What ``to_json`` returned or wrote.
    source : str, default='The text'
        What to call the data in an error message.

    Returns
    -------
    Model

    Examples
    --------
    >>> from spark_fairrank import datasets, local
    >>> loans = datasets.lending()
    >>> model = local.fit_thresholds(
    ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
    ... )
    >>> local.loads(model.to_json()).settings["constraint"]
    'equalized_odds'
    """
    return Model(parse_model(data, source))


def load(path: PathLike) -> Model:
    """Read a model file of any method.

    Parameters
    ----------
    path : str or path
        A file that ``to_json`` wrote, on Spark or in ``local``.

    Returns
    -------
    Model

    Examples
    --------
    >>> from spark_fairrank import datasets, local
    >>> loans = datasets.lending()
    >>> model = local.fit_thresholds(
    ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
    ... )
    >>> model.to_json("model.json")
    >>> local.load("model.json").settings["constraint"]
    'equalized_odds'
    """
    return Model(read_model(path))


loads.__module__ = "spark_fairrank.local"

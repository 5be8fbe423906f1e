"""The public face of a FittedModel, the same in Spark and pandas."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self, overload

from spark_fairrank.checks.fits import about_too_small
from spark_fairrank.checks.missing import about_rows_used
from spark_fairrank.core import model_file
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.core.errors import count_of
from spark_fairrank.core.explain import explain_model, explain_row
from spark_fairrank.core.json_values import Json
from spark_fairrank.core.lines import joined
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.notices import Notice, about_accepted, across_segments, gravest_first
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.methods import old_pickles  # noqa: F401 - it gives back the names that old pickles use
from spark_fairrank.methods.registry import METHODS
from spark_fairrank.runtime import files
from spark_fairrank.runtime.paths import PathLike


class ModelInterface:
    # What the fit warned of. They are dicts, so that a pickle names no private class.
    _fit_notices: Sequence[Json] = ()

    def _with_notices(self, notices: Iterable[Notice]) -> Self:
        self._fit_notices = [notice.to_dict() for notice in notices]
        return self

    @property
    def _notices(self) -> list[Notice]:
        of_fit = list(map(Notice.from_dict, self._fit_notices))
        said = {notice.code for notice in of_fit}
        return gravest_first([*of_fit, *(n for n in _in_file(self._fitted) if n.code not in said)])

    @property
    def notices(self) -> list[Json]:
        """What a reviewer should know about the fit.

        Each is a dict with a stable ``code``, a plain ``text`` and a ``level``: "doubt",
        "warning" or "note". One about segments also lists them, as ``segments``. One that
        ``accept`` lifted is a note, and has ``accepted``.

        Notices are not stored in the model file. A loaded model has only those that the file
        shows, such as a tolerance that was not met.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> loans.loc[:9, "score"] = None
        >>> model = local.fit_parity(loans, group_cols=["group"], handle_invalid="null")
        >>> [notice["code"] for notice in model.notices]
        ['rows_left_out']
        """
        return [notice.to_dict() for notice in self._notices]

    @property
    def _fitted(self) -> FittedModel:
        raise NotImplementedError

    @property
    def settings(self) -> Json:
        """The settings in force, by their snake_case names. None means unset.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> model.settings["group_cols"]
        ['group']
        """
        return self._fitted.settings.to_mapping()

    @property
    def summary(self) -> Json:
        """The figures before and after the model, on the fitting rows.

        They are computed from the saved rule. To see how the model does on new rows, audit it.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> [round(model.summary[stage]["loss"], 3) for stage in ("before", "after")]
        [0.264, 0.268]
        """
        return copy.deepcopy(self._fitted.whole_summary)

    def to_text(self) -> str:
        """Describe the fit in a few lines: its figures before and after, and its notices.

        Returns
        -------
        str

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> print(model.to_text())
        Fitted equalized_odds on 40,000 rows in 2 groups. On the fitting rows:
                                   one for all     after
          loss per row                  0.2636    0.2683
          TPR gap                       0.2430    0.0000
          lowest TPR                    0.6221    0.8009
          FPR gap                       0.2249    0.0000
          selection-rate gap            0.2562    0.0206
          selection rate                0.5930    0.6175
          share left to the coin        0.0000    0.1716
        """
        indent = "" if self._fitted.segments else "  "
        return self._summary_text + joined(["", *map(str, self._notices)], indent)

    @property
    def _summary_text(self) -> str:
        model = self._fitted
        parts = [
            joined([*_lines(part, f"Segment {group_name(key)}: "), *map(str, _in_file(part))])
            for key, part in model.segments.items()
        ]
        return "\n".join(parts) or joined(_lines(model))

    def explain(
        self, score: float | None = None, group: Any = None, id: Any = None, segment: Any = None
    ) -> str:
        """Describe each group's rule in words, or say why one row gets its result.

        Parameters
        ----------
        score : float, default=None
            The row's score. Without it, the whole model is described.
        group : value or list of values, default=None
            The row's value in each group column.
        id : value or list of values, default=None
            The row's value in each id column. It matters only where a coin decides.
        segment : value or list of values, default=None
            The row's value in each segment column, if the model has segments.

        Returns
        -------
        str

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> print(model.explain(score=0.9, group="B"))
        Score 0.9 in group B: the rule is to accept from 0.252. Accepted, with no coin toss.
        """
        if score is None and group is None and id is None and segment is None:
            return explain_model(self._fitted)
        return explain_row(self._fitted, score, group, id, segment)

    @overload
    def to_json(self) -> str: ...
    @overload
    def to_json(self, path: PathLike) -> None: ...
    def to_json(self, path: PathLike | None = None) -> str | None:
        """Write the model file, which Spark and ``local`` can both load.

        Parameters
        ----------
        path : str or path, default=None
            The file to write. A path with a scheme, such as ``s3a://``, needs a Spark session.

        Returns
        -------
        str or None
            The file's text, if no path is given.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> model.to_json("model.json")
        >>> local.load("model.json").to_json() == model.to_json()
        True
        """
        return files.text_or_file(model_file.dumps(self._fitted), path)


def _in_file(model: FittedModel) -> list[Notice]:
    """Return the notices that follow from a model's file, and so outlast saving."""
    method, parts = METHODS[model.settings.method], (model.segments or {(): model}).items()
    warnings = across_segments(
        (key, notice)
        for key, part in parts
        for notice in (*about_too_small(part), *(method.notices(part, None) if part.rules else ()))
    )
    accept, used = model.settings.accept, (model.basis.left_out, model.basis.unlabelled_rows)
    found = [notice.given(accept).as_warning for notice in warnings]
    return [*found, *about_rows_used(*used), *about_accepted(accept)]


def _lines(model: FittedModel, opening: str = "") -> list[str]:
    rows = count_of(model.basis.rows)
    if not model.rules:
        return [f"{opening}Not fitted, on {rows}."]
    text = METHODS[model.settings.method].summary_text(model.settings, model.summary)
    if model.basis.sampled_rows:
        rows = f"a sample of {model.basis.sampled_rows:,} of {rows}"
    lines = [
        f"{opening}Fitted {text.fitted} on {rows} in {len(model.rule_of)} groups. "
        "On the fitting rows:",
        f"{'':24}{text.before:>12}{'after':>10}",
        *(f"{name:24}{was:12.4f}{now:10.4f}" for name, (was, now) in text.figures.items()),
    ]
    if unlabelled := model.basis.unlabelled_rows:
        lines.append(f"{count_of(unlabelled)} with no label: counted where none is needed.")
    pooled = ", with the pooled groups as one" if model.pooled else ""
    for name, held in (model.basis.assured or {}).items():
        lines.append(
            f"With confidence {model.settings.confidence:g}, {held.figure} is {held.bound:.4f} "
            f"or better on unseen rows{pooled}: the fit aimed at "
            f"{camel_case(name)}={held.inner:.4f}."
        )
    return [*lines, *text.remarks]

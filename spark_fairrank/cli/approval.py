"""Reads audits back, to tell whether they let a model be used."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from spark_fairrank.checks.calls import WEAK_AUDIT
from spark_fairrank.checks.terms import is_sensible
from spark_fairrank.cli.failures import GateNotPassed
from spark_fairrank.cli.options import Given
from spark_fairrank.cli.session import Session
from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.limits import MAX_AUDIT_BYTES
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.model_file import checksum
from spark_fairrank.core.notices import CHECKS, Notice, announce
from spark_fairrank.core.rows.coding import AMBIGUOUS_DECISION
from spark_fairrank.figures import FIGURES
from spark_fairrank.figures.bounds import Bound
from spark_fairrank.methods.registry import read_model
from spark_fairrank.runtime.files import read_bytes, write_text

_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class _Limit(msgspec.Struct):
    figure: str
    verdict: str
    fail_above: float | None = None
    fail_below: float | None = None

    @property
    def bounds(self) -> list[Bound]:
        sides = {"above": self.fail_above, "below": self.fail_below}
        given = ((side, limit) for side, limit in sides.items() if limit is not None)
        return [Bound(self.figure, *own) for own in given if self.figure in FIGURES]


class _Notice(msgspec.Struct):
    code: str
    level: str


class _Gate(msgspec.Struct):
    verdict: str
    passed: bool
    limits: list[_Limit]
    notices: list[_Notice] = []
    # Releases up to 0.3 wrote none. Their gates passed with what now stops one.
    accept: list[str] | None = None


class _Model(msgspec.Struct):
    sha256: str


class _Settings(msgspec.Struct):
    decision_col: str | None = None
    probability_col: str | None = None


class _Audit(msgspec.Struct):
    settings: _Settings
    model: _Model | None = None
    gate: _Gate | None = None


class _Withdrawn(msgspec.Struct):
    """Stands in an audit's place while the next one runs, and keeps it."""

    unfinished: str
    earlier: msgspec.Raw


def withdraw_pass(path: str, session: Session) -> None:
    """Marks a passed gate that lies where this run will write its own. Other files are left."""
    try:
        data = read_bytes(session.reach(path), MAX_AUDIT_BYTES)
        gate = msgspec.json.decode(data, type=_Audit).gate
    except (ValueError, *_UNREADABLE):
        return
    if gate and gate.passed:
        why = f"A run that began at {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC has not finished."
        write_text(path, msgspec.json.encode(_Withdrawn(why, msgspec.Raw(data))).decode())


def approved_models(
    names: Sequence[str], given: Given, session: Session
) -> tuple[list[FittedModel], list[str]]:
    """The models, if they meet any --require-audit, and the paths of them and of their audits."""
    paths = [session.locate(name) for name in names]
    models = [read_model(path) for path in paths]
    audits = [session.locate(path) for path in given.get("require_audit", ())]
    if "require_audit" in given and (
        refusal := missing_approval(dict(zip(names, models, strict=True)), audits)
    ):
        raise GateNotPassed(f"{refusal} Nothing was written.")
    return models, [*paths, *audits]


def missing_approval(models: Mapping[str, FittedModel], audit_paths: Sequence[str]) -> str | None:
    """Why the models, by their paths, may not be used. None if each has an audit and all passed."""
    by_checksum = {checksum(model): model for model in models.values()}
    try:
        approved = {_approved_by(path, by_checksum) for path in audit_paths}
    except FairRankError as refusal:
        return str(refusal)
    for path, model in models.items():
        if checksum(model) not in approved:
            return f"No audit is given for {path}. Give one for each model."
    return None


def _approved_by(path: str, models: Mapping[str, FittedModel]) -> str:
    data = read_bytes(path, MAX_AUDIT_BYTES)
    with suppress(*_UNREADABLE):
        why = msgspec.json.decode(data, type=_Withdrawn).unfinished
        raise FairRankError(f"{path} holds no verdict. {why} Wait for it, or audit again.")
    try:
        audit = msgspec.json.decode(data, type=_Audit)
    except _UNREADABLE as error:
        raise FairRankError(f"{path} is not an audit's JSON ({error}). Audit again.") from None
    if audit.model is None or audit.model.sha256 not in models:
        kind = "another" if audit.model else "no"
        raise FairRankError(f"{path} is the audit of {kind} model. Audit with this model's file.")
    gate = audit.gate
    if gate is None or not gate.limits:
        raise FairRankError(f"{path} holds no gate with a limit. Audit with at least one.")
    if not gate.passed or {gate.verdict, *(limit.verdict for limit in gate.limits)} != {"pass"}:
        raise FairRankError(f"The gate in {path} did not pass: its verdict is {gate.verdict!r}.")
    of_decisions = {name for name, figure in FIGURES.items() if figure.of_decisions}
    bounds = [bound for limit in gate.limits for bound in limit.bounds]
    limited = {bound.name for bound in bounds if is_sensible(bound, bounds)}
    if not limited:
        raise FairRankError(
            f"No limit of the gate in {path} could have failed an unfair model, so its pass shows "
            "nothing. Audit with a limit such as --fail-below impact_ratio=0.8."
        )
    decides = models[audit.model.sha256].fallback.decides
    # A model that decides leaves the scores as they were, and any other a column of decisions.
    if decides and limited.isdisjoint(of_decisions):
        raise FairRankError(
            f"The gate in {path} judged the scores, and not the model's decisions. Limit a figure "
            "of decisions, such as equalized_odds_gap or impact_ratio."
        )
    column = audit.settings.decision_col or audit.settings.probability_col
    if column and not decides and limited <= of_decisions:
        raise FairRankError(
            f"The gate in {path} judged column {column!r}, and not the model. Audit with a "
            "threshold, or limit a figure of the scores."
        )
    announce(_about_weak_audit(path, gate, limited))
    return audit.model.sha256


def _about_weak_audit(path: str, gate: _Gate, limited: Collection[str]) -> Iterator[Notice]:
    if not any(FIGURES[name].is_worst_of_groups for name in limited):
        yield WEAK_AUDIT.notice(
            f"No limit of the gate in {path} compares groups, so its pass says nothing about "
            "fairness. Audit with a limit on a gap or a ratio."
        )
    warned = (CHECKS.get(notice.code) for notice in gate.notices if notice.level != "note")
    stopping = (c.code for c in warned if c and (c.effect == "doubt" or c is AMBIGUOUS_DECISION))
    if gate.accept is None and (codes := list(dict.fromkeys(stopping))):
        yield WEAK_AUDIT.notice(
            f"The gate in {path} passed in an earlier release, with warnings that can now stop a "
            f"gate: {listing(codes)}. Audit again."
        )

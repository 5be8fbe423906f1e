"""Where checks look, and how they are run.

A finder is a function under one of the decorators here. It yields a text for each thing that it
finds, or a notice where the case is milder than its check's effect.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from spark_fairrank.checks.terms import Terms
from spark_fairrank.core.notices import (
    Check,
    Notice,
    about_accepted,
    across_segments,
    gravest_first,
)
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.scores.table import Bools
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.evidence.evidence import AnyEvidence
from spark_fairrank.evidence.scored import Scored
from spark_fairrank.evidence.small_groups import SmallGroups
from spark_fairrank.evidence.study import Study
from spark_fairrank.figures import EVERY_FIGURE
from spark_fairrank.figures.bounds import Bound
from spark_fairrank.figures.declaration import Figure
from spark_fairrank.figures.inputs import Needs

Finder = Callable[[Any], Iterable[str | Notice]]
Declared = TypeVar("Declared", bound=Finder)


class Reach(Enum):
    """Which finding of a doubt in the rows holds a gate back, where there are segments."""

    # Each segment's: it holds that segment back, and the average of all.
    SEGMENTS = auto()
    # That of the rows which are judged: a segment, or all rows if the segments are together.
    JUDGED = auto()
    # The same, and found again once small groups are joined or left out.
    COMPARED = auto()


class Case(NamedTuple):
    """One limit, and the rows that must prove it."""

    bound: Bound
    # The groups as they are compared, and with the small ones apart.
    evidence: AnyEvidence
    apart: AnyEvidence
    small_groups: SmallGroups
    # The number of sets of rows that the limit is judged on.
    tests: int
    study: Study
    terms: Terms

    @property
    def figure(self) -> Figure:
        return self.bound.figure

    @property
    def holds(self) -> bool:
        """Whether the interval alone would pass."""
        return self.bound.verdict_at(self.evidence.figures[self.bound.name]) == "pass"

    @property
    def average(self) -> Scored | None:
        """The segments together, if they are what is judged."""
        return self.study.together if self.terms.together else None

    @property
    def shown(self) -> "Case | None":
        if not (self.apart.hidden or self.study.hidden):
            return self
        if not ((apart := self.apart.shown) and (study := self.study.shown)):
            return None
        return self._replace(evidence=self.small_groups.applied_to(apart), apart=apart, study=study)

    @property
    def small(self) -> Bools:
        return self.apart.named(self.small_groups.names)


class Question(NamedTuple):
    """One limit, and the whole study that it is asked of."""

    bound: Bound
    study: Study
    terms: Terms

    @property
    def shown(self) -> "Question | None":
        study = self.study.shown
        if study is self.study:
            return self
        return self._replace(study=study) if study else None


Subject = AnyEvidence | Study | Case | Question


@dataclass
class Place:
    """The finders that take one kind of subject."""

    finders: list[tuple[Check, Finder]] = field(default_factory=list)

    def __call__(self, check: Check) -> Callable[[Declared], Declared]:
        def register(finder: Declared) -> Declared:
            self.finders.append((check, finder))
            return finder

        return register

    def find(
        self, subject: Subject, chosen: Callable[[Check], object] = lambda check: True
    ) -> list[Notice]:
        asked = (own for own in self.finders if chosen(own[0]))
        return [found for check, finder in asked for found in _found(check, finder, subject)]


def _found(check: Check, finder: Finder, subject: Subject) -> list[Notice]:
    """Every group decides whether a check stops a gate. Only those shown are in its text."""

    def among(rows: Subject | None) -> list[Notice]:
        found = () if rows is None else finder(rows)
        return [each if isinstance(each, Notice) else check.notice(each) for each in found]

    if check.if_hidden == "":
        return among(subject.shown)
    found = among(subject)
    if not found or check.if_hidden is None or (shown := subject.shown) is subject:
        return found
    told = {each.level: each for each in reversed(among(shown))}
    withheld = f"{check.if_hidden} The figures are withheld, since they rest on hidden groups."
    return [told.get(each.level) or each._replace(finding=withheld) for each in found]


# Doubts of one set of rows. The subject is its Evidence, for all rows and for each segment.
in_rows = Place()
# The subject is a Study. Notes are found only when they are read.
in_study = Place()
# Notes on the settings, which a segment does not repeat. The subject is a Study.
in_method = Place()
# The subject is a Case that does not fail.
in_case = Place()
# The subject is a Question.
in_gate = Place()

REACHES: dict[str, Reach] = {}


def reaching(reach: Reach, check: Check) -> Check:
    REACHES[check.code] = reach
    return check


def reach_of(check: Check) -> Reach:
    return REACHES.get(check.code, Reach.SEGMENTS)


def holds_back(check: Check, figure: Figure, settings: AuditSettings) -> bool:
    return check.undermines is None or check.undermines(figure, settings)


def needs_labels(figure: Figure, settings: AuditSettings) -> bool:
    """Return whether it needs labels on both sides of a decision, as precision does not."""
    return Needs.LABELS in figure.needs and not figure.is_among_selected


def compares_groups(figure: Figure, settings: AuditSettings) -> bool:
    return figure.is_worst_of_groups


def reads_scores(figure: Figure, settings: AuditSettings) -> bool:
    return not (figure.of_decisions and settings.selection_col)


@dataclass(frozen=True, eq=False)
class Review:
    """What the checks find in a study. ``earlier`` came from reading its rows, or from a fit."""

    study: Study
    earlier: Sequence[Notice] = ()
    # For each segment: the doubts of its rows.
    of_segments: Mapping[GroupKey, Sequence[Notice]] = field(default_factory=dict)

    @cached_property
    def of_rows(self) -> list[Notice]:
        return in_rows.find(self.study.overall)

    @cached_property
    def of_study(self) -> list[Notice]:
        """The doubts and warnings of the whole. Unlike the notes, they cost little to find."""
        return in_study.find(self.study, lambda check: check.effect != "note")

    @cached_property
    def own(self) -> list[Notice]:
        """All but the notes and the ``earlier`` notices."""
        parts = ((key, each) for key, own in self.of_segments.items() for each in own)
        return self._given([*self.of_study, *self.of_rows, *across_segments(parts)])

    @property
    def doubts(self) -> list[Notice]:
        """Those that bear on the figures of all rows together."""
        earlier = (notice.given(self.study.settings.accept) for notice in self.earlier)
        found = [*self._given([*self.of_study, *self.of_rows]), *earlier]
        return [each for each in found if each.stops]

    def notices(self, of_method: bool = True) -> list[Notice]:
        notes = in_study.find(self.study, lambda check: check.effect == "note")
        if of_method:
            notes += [*in_method.find(self.study), *about_accepted(self.study.settings.accept)]
        rest = (notice.given(self.study.settings.accept) for notice in (*self.earlier, *notes))
        return gravest_first([*self.own, *rest])

    def _given(self, notices: Iterable[Notice]) -> list[Notice]:
        given = (notice.given(self.study.settings.accept) for notice in notices)
        return [self._with_consequence(each) if each.stops else each for each in given]

    def _with_consequence(self, doubt: Notice) -> Notice:
        """Add which figures the doubt holds back. A gate needs only the cause."""
        every, settings = self.study.overall.figures, self.study.settings
        held = [n for n in every if holds_back(doubt.check, EVERY_FIGURE[n], settings)]
        text = "The figures cannot pass a gate."
        if any(EVERY_FIGURE[name].is_change for name in every):
            text = "No candidate can be called fairer, or pass a gate."
        elif not held:
            return doubt
        elif len(held) < len(every):
            text = f"These cannot pass a gate: {', '.join(held)}."
        if doubt.check.undermines is needs_labels:
            text = (
                "Figures that need labels describe the labelled rows alone, and cannot pass a gate."
            )
            text += " Precision needs only those of the selected." * ("precision_gap" in every)
        elif doubt.segments and reach_of(doubt.check) is not Reach.SEGMENTS:
            text = "The segment cannot pass a gate on its own."
        return doubt._replace(finding=f"{doubt.finding} {text}")

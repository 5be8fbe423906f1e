"""Checks, and the notices that they give. Programs match on codes, so none is ever renamed."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

from spark_fairrank.core.errors import FairRankError, FairRankWarning, listing
from spark_fairrank.core.json_values import Json
from spark_fairrank.core.lines import visible
from spark_fairrank.core.names import advice_on
from spark_fairrank.core.rows.canonical import GroupKey, group_name

# A refusal is raised as an error. A doubt keeps a gate from passing. A warning is of a result that
# is right as it stands. A note only informs, so it is no Python warning.
Effect = Literal["refusal", "doubt", "warning", "note"]
EFFECTS: tuple[Effect, ...] = ("refusal", "doubt", "warning", "note")

# Every check, by its code. Importing ``spark_fairrank.checks`` completes it.
CHECKS: dict[str, "Check"] = {}


class Notice(NamedTuple):
    """What a check found."""

    code: str
    finding: str
    level: Effect
    # The segments that it is about, unless it is about all the rows.
    segments: tuple[GroupKey, ...] = ()
    accepted: bool = False

    @property
    def check(self) -> "Check":
        return CHECKS[self.code]

    @property
    def stops(self) -> bool:
        return self.level in ("refusal", "doubt")

    @property
    def text(self) -> str:
        if self.stops and self.check.can_accept:
            return f"{self.finding} If you have checked this, set accept={self.code!r}."
        return self.finding

    @property
    def title(self) -> str:
        return "Accepted" if self.accepted else self.level.capitalize()

    def __str__(self) -> str:
        return f"{self.title} ({self.code}): {self.text}"

    def given(self, accept: Collection[str]) -> "Notice":
        """Return the notice as a note, if its code is among those accepted."""
        if self.level == "note" or self.code not in accept:
            return self
        return self._replace(level="note", accepted=True)

    @property
    def as_warning(self) -> "Notice":
        """The notice where nothing is left to stop, as of a model that is already fitted."""
        return self._replace(level="warning") if self.stops else self

    def to_dict(self) -> Json:
        more = {"segments": list(map(list, self.segments)), "accepted": self.accepted}
        found = {"code": self.code, "level": self.level, "text": self.text}
        return found | {name: value for name, value in more.items() if value}

    @classmethod
    def from_dict(cls, notice: Json) -> "Notice":
        segments = tuple(map(tuple, notice.get("segments", ())))
        return cls(notice["code"], notice["text"], notice["level"], segments, "accepted" in notice)


@dataclass(frozen=True, eq=False)
class Check:
    """One assumption that a result rests on. docs/notices.md is written from these declarations.

    ``when`` says what breaks the assumption, and ``remedy`` what to do then.
    """

    code: str
    effect: Effect
    when: str
    remedy: str = ""
    _: KW_ONLY
    # The effect on a fit, where that differs.
    in_fit: Effect | None = None
    can_accept: bool = True
    # For a doubt: whether it holds a figure back, given the settings. Unset, it holds back all.
    undermines: Callable[[Any, Any], bool] | None = None
    # False for a doubt that distorts a figure so far that a failure would mean nothing either.
    can_fail: bool = True
    # For a note: whether a gate repeats it.
    in_gates: bool = False
    # Set if a finding tells a group's figures: what to say if it shows only with the hidden groups.
    # An empty text is for a check that decides nothing, and so need not look at them.
    if_hidden: str | None = None

    def __post_init__(self) -> None:
        assert CHECKS.setdefault(self.code, self) is self, f"{self.code} is declared twice"

    def notice(self, finding: str, level: Effect | None = None) -> Notice:
        """``level`` is for a milder case than the one that the check stops."""
        return Notice(self.code, finding, level or self.effect)

    def of_fit(self, finding: str) -> Notice:
        return self.notice(finding, self.in_fit)

    def announce(self, finding: str, level: Effect | None = None) -> None:
        announce([self.notice(finding, level)])


ACCEPTED = Check("accepted", "note", "It lists the codes that `accept` was given.", in_gates=True)


def about_accepted(accept: Collection[str]) -> list[Notice]:
    text = f"These checks were accepted, and so stop nothing: {', '.join(accept)}."
    return [ACCEPTED.notice(text)] if accept else []


def accepted_codes(name: str, value: Any) -> tuple[str, ...]:
    codes = [value] if isinstance(value, str) else value
    if not (isinstance(codes, list | tuple) and all(isinstance(code, str) for code in codes)):
        raise FairRankError(f"{name} must be a list of the codes of checks, not {value!r}.")
    for code in codes:
        if code not in CHECKS:
            known = (own.code for own in CHECKS.values() if own.can_accept and own.effect != "note")
            raise FairRankError(
                f"{name} lists {code!r}, which is no code. {advice_on(code, known)}"
            )
        if not CHECKS[code].can_accept:
            raise FairRankError(f"{name} lists {code!r}, which cannot be accepted. Take it out.")
    return tuple(dict.fromkeys(codes))


def gravest_first(notices: Iterable[Notice]) -> list[Notice]:
    """List each notice once: doubts, warnings, those that were accepted, and then notes."""
    return sorted(dict.fromkeys(notices), key=lambda n: (EFFECTS.index(n.level), not n.accepted))


class _Recorder(NamedTuple):
    notices: list[Notice]
    accept: Collection[str]
    silent: bool
    refusing: bool


# The innermost comes first.
_recorders: ContextVar[tuple[_Recorder, ...]] = ContextVar("notice recorders", default=())


@contextmanager
def recorded(
    accept: Any = None, *, silent: bool = False, refusing: bool = True
) -> Iterator[list[Notice]]:
    """Collect the notices announced in the block, and lift those that ``accept`` lists.

    With ``silent`` they go no further, and even a refusal waits to be announced again.
    ``warnings.catch_warnings`` would also silence other threads, perhaps for good.
    """
    codes = () if accept is None else accepted_codes("accept", accept)
    recorder = _Recorder([], codes, silent, refusing)
    token = _recorders.set((recorder, *_recorders.get()))
    try:
        yield recorder.notices
    finally:
        _recorders.reset(token)


def announce(notices: Iterable[Notice]) -> None:
    """Give the notices to whatever records them. Raise a refusal, and warn of all but notes."""
    for notice in filter(None, map(_record, notices)):
        if notice.level == "note":
            continue
        refuses = notice.level == "refusal"
        raised = (FairRankError if refuses else FairRankWarning)(visible(notice.text))
        raised.code = notice.code
        if isinstance(raised, FairRankError):
            raise raised
        warnings.warn(raised, stacklevel=3)


def _record(notice: Notice) -> Notice | None:
    """Return the notice as the recorders leave it, unless a silent one keeps it to itself."""
    for recorder in _recorders.get():
        notice = notice.given(recorder.accept)
        notice = notice if recorder.refusing else notice.as_warning
        recorder.notices.append(notice)
        if recorder.silent:
            return None
    return notice


def across_segments(notices: Iterable[tuple[GroupKey, Notice]]) -> list[Notice]:
    """Merge the segments' notices of one check, so that a year of days does not say it 365 times.

    Each notice comes with its segment's key, which is () for one about all the rows.
    """
    kinds: dict[object, list[tuple[GroupKey, Notice]]] = {}
    said = Counter[object]()
    for segment, notice in dict.fromkeys(notices):
        # A check that finds two things in a segment keeps both.
        kind = notice.code, notice.level, notice.accepted
        said[segment, kind] += 1
        kinds.setdefault((kind, said[segment, kind]) if segment else notice, []).append(
            (segment, notice)
        )
    return [_merged(alike) for alike in kinds.values()]


def _merged(alike: list[tuple[GroupKey, Notice]]) -> Notice:
    (first, notice), segments = alike[0], tuple(key for key, _ in alike)
    if not first:
        return notice
    likewise = f" Likewise in {listing(map(group_name, segments[1:]), 3)}." if segments[1:] else ""
    finding = f"In segment {group_name(first)!r}: {notice.finding}{likewise}"
    return notice._replace(finding=finding, segments=segments)

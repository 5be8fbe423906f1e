"""Writes docs/notices.md from the declarations of the checks: ``make stubs``."""

import spark_fairrank.checks  # noqa: F401 - it completes CHECKS
from spark_fairrank.core.notices import CHECKS, Check
from tools.examples import ROOT

PAGE = ROOT / "docs" / "notices.md"
_OPENING = """\
<!-- Written by `make stubs` from the declarations in spark_fairrank/checks. Do not edit. -->

# Notices

Every result rests on assumptions, and a check tests each one. A notice says what a check found. \
Find its code below, for what it means and what to do.

| Level | Effect |
|---|---|
| [refusal](#refusals) | The call raises `FairRankError`, whose `code` is the check's. |
| [doubt](#doubts) | A [gate](gate.md#checks) cannot pass, and exits with 4. It can still fail. |
| [warning](#warnings) | The result is right as it stands, and you should know this too. |
| [note](#notes) | It says how the result was made. |

If you have looked into a refusal or a doubt and know better, \
[accept it](gate.md#accepting-a-check) by its code.

Models, audits, disparities and gates list their notices as `notices`, and show them in their \
text, JSON and report. Each is a dict:

| Key | Meaning |
|---|---|
| `code` | What the notice is about. A code keeps its meaning in every release, so match on it. |
| `text` | Plain sentences. The wording may change. |
| `level` | `"doubt"`, `"warning"` or `"note"`. |
| `segments` | Only for a notice about segments: the key of each. The text is that of the first. |
| `accepted` | Only for one that `accept` lifted. Its level is then `"note"`. |

A warning, or a result's doubt, is also raised as a `FairRankWarning` with the same `code` and \
text. The command line prints those to stderr. A gate's own doubts show in its verdict alone.

An audit repeats its model's warnings. A model file holds no notices, so a loaded model has only \
those that its figures and settings show. Copies and pickles keep them all.

Two shares count as different only if their 95% intervals are apart, allowing for weights and for \
the number of comparisons. Shares go by weight, and queries by `queryWeightCol`. Rows of weights \
w are worth (Σw)² / Σw² equal ones.
"""
_FOR_FITS = {"refusal": " **A fit is refused.**", "warning": " In a fit it is a warning."}
_SECTIONS = {"refusal": "Refusals", "doubt": "Doubts", "warning": "Warnings", "note": "Notes"}


def text() -> str:
    sections = (_section(title, effect) for effect, title in _SECTIONS.items())
    return _OPENING + "".join(sections)


def _section(title: str, effect: str) -> str:
    rows = (_row(CHECKS[code]) for code in sorted(CHECKS) if CHECKS[code].effect == effect)
    return f"\n## {title}\n\n| Code | When | What to do |\n|---|---|---|\n{''.join(rows)}"


def _row(check: Check) -> str:
    when = check.when + _FOR_FITS.get(check.in_fit or "", "")
    remedy = (check.remedy or "Nothing.") + " It cannot be accepted." * (not check.can_accept)
    return f"| `{check.code}` | {when} | {remedy} |\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
    print(f"Wrote {PAGE}")

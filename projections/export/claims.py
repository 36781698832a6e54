"""What an import's sources said of themselves, beside what their verdicts give."""

from collections.abc import Iterator
from fractions import Fraction

from ledger.events import Claim
from projections.export.sheet import Sheet
from projections.figures import shown
from projections.scores import grade_value


def claims(sheet: Sheet) -> Iterator[tuple[Claim, str]]:
    for claim in sheet.report.claims:
        yield claim, shown(claim.statistic, _recomputed(sheet, claim))


def _recomputed(sheet: Sheet, claim: Claim) -> Fraction | None:
    state = sheet.state
    if claim.run in state.runs:
        grade = state.grade(state.runs[claim.run], state.basis)
        return grade_value(grade) if grade else None
    arm = sheet.arms.get(claim.arm or "")
    if arm is None:
        return None
    if claim.statistic == "pooled":
        marks = [ok for cell in arm.cells.values() for _, grade in cell.graded for ok in grade.body.passed.values()]
        return Fraction(sum(marks), len(marks)) if marks else None
    return {"mean": arm.mean, "median": arm.quality}.get(claim.statistic)

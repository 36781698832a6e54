"""Whether a loss stands out from noise: two permutation tests that shuffle arms within each task.

One looks at the largest drop of any one check, and the other at the drop summed over tasks, which finds
a small loss spread wide. The two share the level of 0.05 between them (a weighted Bonferroni test).
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import product, takewhile
from math import ceil, comb, erfc, lcm, prod, sqrt
from typing import Literal

LEVEL = 0.05
LARGEST_SHARE = 0.96
FEW_RUNS = 40
MOST_SPLITS = 20_000
MOST_STEPS = 2_000_000

Strength = Literal["confirmed", "within-noise", "untested"]
Marks = tuple[bool, ...]


@dataclass(frozen=True)
class Pair:
    """One task's graded runs: the reference arm's `split` runs first, then the other arm's."""

    split: int
    grades: Sequence[Fraction]
    marks: Sequence[Marks]
    """For each run, the checks that every run decided."""


def strength(pairs: Sequence[Pair]) -> tuple[Strength, float]:
    share = _share(pairs)
    p = min(1.0, largest_drop_p(pairs) / share, total_drop_p(pairs) / (1 - share))
    if round(p, 12) <= LEVEL:
        return "confirmed", p
    could_tell = any(comb(len(pair.grades), pair.split) >= 1 / (LEVEL * LARGEST_SHARE) for pair in pairs)
    return "within-noise" if could_tell else "untested", p


def _share(pairs: Sequence[Pair]) -> float:
    """The first test's share of the level: half, or what its next possible p-value needs.

    With few repeats its p-values come in coarse steps, and an even split would waste much of its power.
    The steps are the same under every shuffle, so choosing by them keeps the level exact.
    """
    if any(len(pair.grades) > FEW_RUNS for pair in pairs):
        return 0.5
    totals = {(passes, split, size) for passes, _, split, size in _columns(pairs)}
    drops = {_drop(passes, n, split, size) for passes, split, size in totals for n in range(min(passes, split) + 1)}
    steps = (_any_reaches(pairs, drop) / LEVEL for drop in sorted(drops, reverse=True))
    return max([0.5, *takewhile(lambda step: step <= LARGEST_SHARE, steps)])


def _drop(passes: int, among_reference: int, split: int, size: int) -> Fraction:
    return Fraction(among_reference, split) - Fraction(passes - among_reference, size - split)


def _columns(pairs: Sequence[Pair]) -> set[tuple[int, int, int, int]]:
    return {
        (sum(column), sum(column[: pair.split]), pair.split, len(column))
        for pair in pairs
        for column in zip(*pair.marks, strict=True)
    }


def _any_reaches(pairs: Sequence[Pair], drop: Fraction) -> float:
    return 1 - prod(1 - _reaches(tuple(sorted(pair.marks)), pair.split, drop) for pair in pairs)


def largest_drop_p(pairs: Sequence[Pair]) -> float:
    observed = max((_drop(*column) for column in _columns(pairs)), default=Fraction(0))
    return _any_reaches(pairs, observed) if observed > 0 else 1.0


@lru_cache(maxsize=4096)
def _reaches(marks: tuple[Marks, ...], split: int, drop: Fraction) -> float:
    """The chance that shuffling one task's runs makes some check drop this far."""
    size, ways = len(marks), comb(len(marks), split)
    needed: dict[int, int] = {}
    bound = 0
    for check, passes in enumerate(map(sum, zip(*marks, strict=True))):
        least = max(0, ceil((drop * (size - split) + passes) * split / size))
        if least <= min(passes, split):
            needed[check] = least
            bound += _tail(passes, size - passes, split, least)
    groups = Counter(tuple(row[check] for check in needed) for row in marks)
    if len(needed) < 2 or prod(count + 1 for count in groups.values()) > MOST_SPLITS:
        return min(bound, ways) / ways  # Exact for one check. For several it can only overstate p.
    reached = 0
    for taken in product(*(range(count + 1) for count in groups.values())):
        if sum(taken) == split and any(
            sum(n for n, row in zip(taken, groups, strict=True) if row[place]) >= need
            for place, need in enumerate(needed.values())
        ):
            reached += prod(map(comb, groups.values(), taken))
    return reached / ways


def _tail(passes: int, fails: int, split: int, least: int) -> int:
    """The ways to draw `split` runs with at least `least` passes. Each term follows from the last."""
    first = max(least, split - fails)
    term, ways = comb(passes, first) * comb(fails, split - first), 0
    for n in range(first, min(passes, split) + 1):
        ways += term
        term = term * (passes - n) * (split - n) // ((n + 1) * (fails - split + n + 1))
    return ways


def total_drop_p(pairs: Sequence[Pair]) -> float:
    """Exact, unless the study is so large that the normal curve is as good."""
    varied = [pair for pair in pairs if any(grade != pair.grades[0] for grade in pair.grades)]
    if not varied:
        return 1.0
    # Up to a constant, a task's drop in mean grade is its reference runs' sum times this weight.
    weights = [Fraction(len(pair.grades), pair.split * (len(pair.grades) - pair.split)) for pair in varied]
    scale = lcm(*{grade.denominator for pair in varied for grade in pair.grades})
    unit = Fraction(1, lcm(*(weight.denominator for weight in weights)))
    tasks = [
        ([grade.numerator * (scale // grade.denominator) * factor for grade in pair.grades], pair.split)
        for pair, factor in zip(varied, (int(weight / unit) for weight in weights), strict=True)
    ]
    observed = sum(sum(values[:split]) for values, split in tasks)
    sums = _distribution(tasks)
    if sums is None:
        return _normal_p(tasks, observed)
    return min(1.0, sum(chance for total, chance in sums.items() if total >= observed))


def _distribution(tasks: Sequence[tuple[list[int], int]]) -> dict[int, float] | None:
    """The chance of each sum of the reference arm's values, or None if that is too much work."""
    sums, steps = {0: 1.0}, 0
    if sum(len(values) * split for values, split in tasks) > MOST_STEPS // 200:
        return None
    for values, split in tasks:
        drawn: list[dict[int, int]] = [{0: 1}, *(defaultdict(int) for _ in range(split))]
        for value in values:
            for count in range(split, 0, -1):
                for total, ways in drawn[count - 1].items():
                    drawn[count][total + value] += ways
                steps += len(drawn[count - 1])
            if steps > MOST_STEPS:
                return None
        steps += len(sums) * len(drawn[split])
        if steps > MOST_STEPS:
            return None
        every, joined = comb(len(values), split), defaultdict[int, float](float)
        for total, ways in drawn[split].items():
            for earlier, chance in sums.items():
                joined[earlier + total] += chance * (ways / every)
        sums = joined
    return sums


def _normal_p(tasks: Sequence[tuple[list[int], int]], observed: int) -> float:
    expected = variance = Fraction(0)
    for values, split in tasks:
        size, total = len(values), sum(values)
        expected += Fraction(total * split, size)
        spread = size * sum(value * value for value in values) - total * total
        variance += Fraction(split * (size - split) * spread, size * size * (size - 1))
    # Half the widest step that one swap can make, so that lumpy grades never flatter the result.
    excess = observed - expected - Fraction(max(max(values) - min(values) for values, _ in tasks), 2)
    return 1.0 if excess <= 0 else erfc(sqrt(excess * excess / variance / 2)) / 2

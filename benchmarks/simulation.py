"""How often the verdict and its strength are right: `python -m benchmarks.simulation`.

Five tasks of four checks, each passing at 0.9, with five repeats. The real projections give each verdict.
"""

import random
from collections import Counter

from tests.support.grades import results

TASKS, CHECKS, REPEATS, RATE = 5, 4, 5, 0.9
CASES = {
    "identical": lambda task, check: RATE,
    "one check broken": lambda task, check: 0 if (task, check) == (0, 0) else RATE,
    "every check at 0.7": lambda task, check: 0.7,
}


def arm(dice, rate):
    def run(task):
        return "".join("01"[dice.random() < rate(task, check)] for check in range(CHECKS))

    return {f"t{task}": " ".join(run(task) for _ in range(REPEATS)) for task in range(TASKS)}


def rates(case, studies, seed=0):
    dice, seen = random.Random(seed), Counter()
    for _ in range(studies):
        found = results(original=arm(dice, CASES["identical"]), candidate=arm(dice, CASES[case])).verdicts["candidate"]
        seen.update([found.outcome, found.strength])
    return {name: seen[name] / studies for name in ("lost", "confirmed")}


if __name__ == "__main__":
    for case in CASES:
        print(f"{case:<20}", *(f"{name} {rate:.1%}" for name, rate in rates(case, 5000).items()))

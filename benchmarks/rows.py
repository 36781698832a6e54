"""The rows: what each side does, and the target for their ratio."""

import os
from dataclasses import dataclass, replace
from functools import partial

from benchmarks import cache, ours, theirs
from benchmarks.process import Measure
from benchmarks.work import Size

REPLY_SECONDS, JOBS = 2, 16


class Side:
    """`action(folder, *arguments)`, in a new folder or in a copy of the one that `start` prepares."""

    def __init__(self, action, *arguments, start=None):
        self._action, self._arguments, self._start = action, arguments, start

    def __call__(self):
        with cache.scratch(self._start and self._start()) as folder:
            return self._action(folder, *self._arguments)


@dataclass(frozen=True)
class Row:
    work: str
    ours: Side
    against: str
    other: Side
    faster: float | None = None
    """The other figure must be at least this many times ours."""
    within: float | None = None
    """Or ours must be at most this many times the other."""
    lighter: float | None = None
    """The other's peak memory must also be at least this many times ours."""
    unit: str = "s"
    peer: bool = True
    docker: bool = False

    @property
    def timed(self):
        return self.unit in ("s", "ms")


def rows(scale):
    def scaled(number):
        return max(1, round(number * scale))

    return _inspect(scaled) | _plumbing(scaled) | _growth(scaled) | _calls()


def _inspect(scaled):
    some, many, long = Size.of(scaled(1000)), Size.of(scaled(10_000)), Size.of(scaled(200), turns=20)
    study, log = partial(ours.study, many), partial(theirs.log, many)
    regrade = Row(
        f"Regrade {many.runs:,} runs", Side(ours.regrade, many, start=study),
        "Inspect `score`", Side(theirs.inspect, "regrade", many, start=log), faster=20, lighter=4,
    )  # fmt: skip
    return {
        "help": Row("`--help`", Side(ours.show_help), "Inspect", Side(theirs.show_help), faster=15),
        "run": Row(
            f"{some.runs:,} runs of 4 tool turns", Side(ours.run, some),
            "Inspect", Side(theirs.inspect, "run", some), faster=10,
        ),
        "regrade": regrade,
        "regrade-stream": replace(
            regrade, against="Inspect `score --stream`",
            other=Side(theirs.inspect, "regrade", many, "--stream", 16, start=log),
        ),
        "report": Row(
            f"Report on {many.runs:,} runs", Side(ours.report, many, start=study),
            "Inspect `samples_df`", Side(theirs.inspect, "report", many, start=log), faster=10,
        ),
        "correct": Row(
            f"Correct one task of {many.tasks} among {many.runs:,} runs", Side(ours.correct, many, start=study),
            "Inspect `edit_score`", Side(theirs.inspect, "correct", many, start=log), faster=20,
        ),
        "disk": Row(
            f"Disk a run, {long.runs:,} runs of 20 turns", Side(ours.disk, long),
            "Inspect `.eval`", Side(theirs.disk, long), within=1, unit="kB",
        ),
        "disk-turns": Row(
            "Disk a run at 200 turns", Side(ours.disk, replace(long, turns=200)),
            "ours at 20 turns", Side(ours.disk, long), within=10, unit="kB", peer=False,
        ),
    }  # fmt: skip


def _plumbing(scaled):
    events, commands, size = scaled(200_000), scaled(200), Size.of(scaled(75))
    waiting = Measure(ours.study_calls(size) * REPLY_SECONDS / JOBS)
    return {
        "append": Row(
            f"Append {events:,} events of 600 bytes, 1,000 a commit", Side(ours.store, "append", events),
            "eventsourcing", Side(theirs.store, "append", events), faster=2,
        ),
        "read": Row(
            f"Read back and fold {events:,} events",
            Side(ours.store, "read", events, start=partial(ours.stored, events)),
            "eventsourcing", Side(theirs.store, "read", events, start=partial(theirs.stored, events)), faster=5,
        ),
        "shell": Row(
            "One command in a running container", Side(ours.shell, "ours", commands),
            "docker SDK `exec_run`", Side(ours.shell, "peer", commands), faster=10, unit="ms", docker=True,
        ),
        "docker": Row(
            f"{size.runs:,} runs in Docker, {REPLY_SECONDS} s a reply, `--jobs {JOBS}`",
            Side(ours.run_in_docker, size, os.environ.get("LEDGER_TEST_IMAGE"), REPLY_SECONDS, JOBS),
            "the model's waiting time", Side(lambda folder: waiting), within=1.25, peer=False, docker=True,
        ),
    }  # fmt: skip


def _growth(scaled):
    some, files, turns = Size.of(scaled(400)), Size.of(10, files=scaled(500)), Size.of(scaled(100), turns=20)
    pairs = {
        "runs": (some, replace(some, repeats=some.repeats * 10)),
        "files": (files, replace(files, files=files.files * 10)),
        "turns": (turns, replace(turns, turns=turns.turns * 10)),
    }
    return {
        f"more-{what}": Row(
            f"Ten times the {what}: {getattr(large, what):,}", Side(ours.run, large),
            f"ours with {getattr(small, what):,}", Side(ours.run, small), within=12, peer=False,
        )
        for what, (small, large) in pairs.items()
    }  # fmt: skip


def _calls():
    size = Size.of(75)
    study, whole = partial(ours.study, size), Side(ours.calls_of_study, size)
    row = partial(Row, against="a full three-arm study", other=whole, unit="calls", peer=False)
    return {
        "edit-calls": row("Test an edited candidate", Side(ours.calls_of_edit, size, start=study), within=1 / 3),
        "replay-calls": row("Replay an unchanged instrument", Side(ours.calls_of_replay, size, start=study), within=0),
    }

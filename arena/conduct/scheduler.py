"""Filling gaps. Jobs run on threads, and this thread alone appends, many results to a commit."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from arena.conduct.jobs import Bench, Outcome
from arena.conduct.preparation import Preparer
from arena.conduct.session import Session
from ledger import events as ev
from ledger.standing import Basis, Run, Scoring

Job = Callable[[Bench], Outcome]

FAILURES_IN_A_ROW = 8
GRADINGS_AHEAD = 4


def fill_gaps(
    session: Session, starts: Iterable[ev.RunStarted], basis: Basis | None, ungraded: Iterable[Run] = ()
) -> None:
    """Do these runs. With a basis, grade them and the `ungraded` ones under it. Each gets one attempt."""
    state, most = session.state, session.terms.max_attempts
    runs, gradings = list(starts), list(ungraded)
    fresh_runs = [start for start in runs if _errors(session, start) < most]
    fresh_gradings = [
        run for run in gradings if basis and _worth_grading(state.scorings[basis.scorings[run.task]], run.id, most)
    ]
    if left_alone := len(runs) - len(fresh_runs) + len(gradings) - len(fresh_gradings):
        session.terms.watcher.notice(
            f"{left_alone} runs are left alone: they were redacted, or have errored {most} times (see --max-attempts)."
        )
    _Schedule(session, fresh_runs, fresh_gradings, basis).work()


def do_job(session: Session, job: Job) -> Outcome:
    """One job by itself, with its calls journalled as it goes."""
    with _threads(session) as pool:
        future = pool.submit(job, session.bench)
        future.add_done_callback(session.wake.put)
        while session.wake.get() is not future:
            session.record(())
    outcome = future.result()
    session.record([outcome])
    return outcome


def _errors(session: Session, start: ev.RunStarted) -> int:
    run = session.state.runs.get(ev.run_id(start.arm, start.task, start.repeat, start.take))
    return run.errors if run else 0


def _worth_grading(scoring: Scoring, run: str, most: int) -> bool:
    return not scoring.faults(run, "redacted") and scoring.faults(run, "provider", "engine", "grader") < most


class _Schedule:
    def __init__(self, session: Session, runs: list[ev.RunStarted], gradings: list[Run], basis: Basis | None) -> None:
        self._session, self._basis, self._preparer = session, basis, Preparer(session.recorder)
        self._runs, self._gradings = deque(runs), deque(gradings)
        self._total = len(runs) * (2 if basis else 1) + len(gradings)
        self._done = self._busy = self._failures = 0

    def work(self) -> None:
        session, bench = self._session, self._session.bench
        finished: list[Outcome] = []
        with _threads(session) as pool:
            while True:
                starts = self._starts()
                jobs: list[Job] = [self._run_job(start) for start in starts]
                session.record(finished, *starts)
                for outcome in finished:
                    self._follow(outcome)
                session.terms.watcher.progress(self._done, self._total, session.budget.spent)
                self._busy += len(jobs)
                jobs += self._grade_jobs()
                for job in jobs:
                    pool.submit(job, bench).add_done_callback(session.wake.put)
                if not self._busy:
                    return
                finished = self._collect()

    def _starts(self) -> list[ev.RunStarted]:
        """Grading goes first, so that a fault in it shows before every run has been paid for."""
        room = 0 if self._session.budget.stopped else self._session.terms.jobs - self._busy - len(self._gradings)
        return [self._runs.popleft() for _ in range(min(room, len(self._runs)))]

    def _run_job(self, start: ev.RunStarted) -> Job:
        assert self._session.sandbox
        return self._preparer.run_job(start, self._session.sandbox.arena)

    def _grade_jobs(self) -> Iterator[Job]:
        session, basis = self._session, self._basis
        while (
            basis and self._gradings and self._busy < session.terms.jobs * GRADINGS_AHEAD and not session.budget.stopped
        ):
            run = self._gradings.popleft()
            scoring = session.state.scorings[basis.scorings[run.task]]
            job = self._preparer.grade_job(run, scoring.id, scoring.instrument)
            self._busy += 1
            yield _settled(job) if isinstance(job, Outcome) else job

    def _collect(self) -> list[Outcome]:
        wake = self._session.wake
        woken = [wake.get()]
        woken += [wake.get() for _ in range(wake.qsize())]
        finished: list[Outcome] = [item.result() for item in woken if isinstance(item, Future)]
        self._busy -= len(finished)
        for outcome in finished:
            self._weigh(outcome)
        return finished

    def _weigh(self, outcome: Outcome) -> None:
        """Stop when going on would only repeat a failure."""
        setback, budget = outcome.setback, self._session.budget
        if setback is None:
            self._failures = 0
        elif setback.fatal:
            budget.stop(str(setback))
        elif setback.fault in ("provider", "engine"):
            self._failures += 1
            if self._failures >= FAILURES_IN_A_ROW:
                budget.stop(f"{self._failures} jobs in a row failed. The last said: {setback}")

    def _follow(self, outcome: Outcome) -> None:
        self._done += outcome.setback is None
        if self._basis and outcome.bodies and isinstance(last := outcome.bodies[-1], ev.WorkspaceCaptured):
            self._gradings.append(self._session.state.runs[last.run])


def _settled(outcome: Outcome) -> Job:
    return lambda bench: outcome


@contextmanager
def _threads(session: Session) -> Iterator[ThreadPoolExecutor]:
    """The first Ctrl-C stops the jobs at their next step, and the second ends the process."""

    def interrupt(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        session.budget.stop("Interrupted. Run the same command to go on.")

    on_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM) if on_main}
    pool = ThreadPoolExecutor(session.terms.jobs, "job")
    try:
        yield pool
    except BaseException:
        session.budget.stop("The command failed.")
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        for number, handler in before.items():
            signal.signal(number, handler)

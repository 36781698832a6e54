"""The peers' side of each row, run from their own environment and held to the same results as ours."""

from benchmarks import cache, work
from benchmarks.process import Measure, expect, expect_means, measure, printed


def _module(folder, name, *arguments):
    command = (cache.peers() / "python", "-m", f"benchmarks.peers.{name}", *arguments)
    return measure(folder, *command, environment={"INSPECT_TRACE_LEVEL": "error"})


def show_help(folder):
    took = measure(folder, cache.peers() / "inspect", "--help")
    expect("Usage:" in (folder / "stdout").read_text(), True)
    return took


def inspect(folder, action, size, *options):
    took = _module(folder, "inspect_side", action, size, *options)
    expect_means(printed(folder), work.means(size, corrected=action == "correct"))
    return took


def log(size):
    """A folder that holds the log of a finished eval."""
    return cache.prepared(f"inspect-{size}-{cache.peers_key()}", lambda folder: inspect(folder, "run", size))


def disk(folder, size):
    return Measure((log(size) / "log.eval").stat().st_size / size.runs / 1000)


def store(folder, action, events):
    took = _module(folder, "eventsourcing_side", action, events)
    expect(printed(folder), events)
    return took


def stored(events):
    return cache.prepared(f"eventsourcing-{events}-{cache.peers_key()}", lambda folder: store(folder, "append", events))

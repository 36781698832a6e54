"""Backing off under a rate limit: halve the calls in flight, then add them back one at a time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOOK_UP = 0.2


class Throttle:
    def __init__(self) -> None:
        self.limit = float("inf")
        self._busy = self._cuts = 0
        self._freed = threading.Condition()

    @contextmanager
    def slot(self, pause: Callable[[float], None]) -> Iterator[Callable[[], None]]:
        """Wait for room. Gives the function to call if the provider throttles this call."""
        with self._freed:
            while self._busy + 1 > self.limit:
                self._freed.wait(LOOK_UP)
                pause(0)
            self._busy += 1
            cuts = self._cuts

        def throttled() -> None:
            with self._freed:
                if cuts == self._cuts:  # Calls that were in flight together are one signal, not many.
                    self._cuts += 1
                    self.limit = max(1.0, min(self.limit, self._busy) / 2)

        try:
            yield throttled
        finally:
            with self._freed:
                self._busy -= 1
                if cuts == self._cuts:
                    self.limit += 1 / self.limit
                self._freed.notify()

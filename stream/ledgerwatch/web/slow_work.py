"""Work that may outlast a request. The page asks again until it is done."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from threading import Lock, Thread
from typing import Generic, TypeVar

Result = TypeVar("Result")
KEPT = 8


class SlowWork(Generic[Result]):
    """One piece runs at a time, and the latest few results are kept."""

    def __init__(self, patience: float = 20) -> None:
        """`patience` is in seconds, well within the time for which a proxy waits."""
        self.patience, self._lock = patience, Lock()
        self._asked: dict[Hashable, Future[Result]] = {}

    def result(self, key: Hashable, work: Callable[[], Result]) -> Result | None:
        """None if it is not done yet. Raises what the work raised, once."""
        with self._lock:
            running = [one for one in self._asked.values() if not one.done()]
            if key not in self._asked and not running:
                self._asked = dict(list(self._asked.items())[-KEPT:]) | {key: Future()}
                # A daemon, so that stopping the app need not wait for it.
                Thread(target=_run, args=(work, self._asked[key]), daemon=True).start()
            own = self._asked.get(key)
        wait([own] if own else running, self.patience)
        if not own or not own.done():
            return None
        if own.exception():
            with self._lock:
                self._asked.pop(key, None)
        return own.result()


def _run(work: Callable[[], Result], future: Future[Result]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)

"""Run slow work on a separate thread, so that the caller can stop waiting for it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from loopcraft.base.event_loop import Wakeup
from loopcraft.gateway.local.progress import Progress

T = TypeVar("T")
Activity = Progress | str


class _Abandoned(BaseException):
    """Stops abandoned work. It is not an Exception, so no library catches it and retries."""


class BackgroundTask(Generic[T]):
    """Runs `work` on a new thread, and sets `finished` when it ends.

    `work` receives a callback for its progress or streamed text. The callback raises once the task
    is abandoned. Several tasks can share one `finished` event.
    """

    def __init__(
        self, work: Callable[[Callable[[Activity], None]], T], finished: threading.Event | Wakeup
    ) -> None:
        self.news: Activity | None = None
        self._abandoned = False
        self._outcome: Future[T] = Future()
        self._finished = finished
        # A daemon thread, so that a hung call cannot keep the process from exiting.
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    @property
    def done(self) -> bool:
        return self._outcome.done()

    def result(self) -> T:
        return self._outcome.result()

    def abandon(self) -> None:
        self._abandoned = True

    def _report(self, update: Activity) -> None:
        if self._abandoned:
            raise _Abandoned
        self.news = update

    def _run(self, work: Callable[[Callable[[Activity], None]], T]) -> None:
        try:
            self._outcome.set_result(work(self._report))
        except BaseException as error:
            self._outcome.set_exception(error)
        self._finished.set()

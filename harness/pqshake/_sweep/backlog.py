"""The tasks that have not started. One whose network has no free lane lets the others pass."""

from collections import deque
from collections.abc import Callable, Iterable

from pqshake._sweep.plan import Task
from pqshake_emulation.shape import Shape

# Beyond this the run waits, so that its cells stay roughly abreast.
_MOST_WAITING = 20_000
_READ_AT_ONCE = 64


class Backlog:
    def __init__(self, tasks: Iterable[Task], is_wanted: Callable[[Task], bool]) -> None:
        self._unread = iter(tasks)
        self._upcoming = next(self._unread, None)
        self._is_wanted = is_wanted
        self._waiting: dict[Shape, deque[Task]] = {}
        self._count = 0

    def __bool__(self) -> bool:
        return bool(self._upcoming or self._waiting)

    @property
    def blocked(self) -> Iterable[Shape] | None:
        """The networks that it waits for. None if it may find more by reading on."""
        return None if self._upcoming and self._count < _MOST_WAITING else self._waiting

    def take(self, has_lane: Callable[[Shape], bool]) -> Task | None:
        """Those of one network keep their order."""
        for network in list(self._waiting):
            while network in self._waiting and has_lane(network):
                if self._is_wanted(task := self._pop(network)):
                    return task
        for _ in range(min(_READ_AT_ONCE, _MOST_WAITING - self._count)):
            if self._upcoming is None:
                break
            task, self._upcoming = self._upcoming, next(self._unread, None)
            if task.cell.network not in self._waiting and has_lane(task.cell.network):
                return task
            self._waiting.setdefault(task.cell.network, deque()).append(task)
            self._count += 1
        return None

    def _pop(self, network: Shape) -> Task:
        task = self._waiting[network].popleft()
        self._count -= 1
        if not self._waiting[network]:
            del self._waiting[network]
        return task

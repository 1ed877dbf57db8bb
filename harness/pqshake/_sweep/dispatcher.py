"""Starts each sample when its turn and a lane have come, and gathers what the endpoints report.

The endpoints keep the clocks, so nothing here is in the timed path.
"""

import selectors
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from typing import Any, TextIO

from pqshake._config.handshake import Handshake
from pqshake._remote.path import RealPath
from pqshake._stacks.external import Commands
from pqshake._sweep import samples
from pqshake._sweep.backlog import Backlog
from pqshake._sweep.capturing import Keeper
from pqshake._sweep.endpoints import Channel, Endpoints
from pqshake._sweep.interrupts import Interrupts
from pqshake._sweep.pacing import HORIZON_SECONDS, Pacer
from pqshake._sweep.plan import Task
from pqshake._sweep.samples import Attempt, Row
from pqshake._sweep.warming import Warmers
from pqshake_emulation.programs import ProgramEndedError
from pqshake_emulation.shape import Shape
from pqshake_emulation.testbed import Testbed

_TICK_SECONDS = 0.1
_BATCH_SECONDS = 0.012
# So that reports do not pile up, and lanes come back.
_STARTS_PER_TURN = 64
# An endpoint that is silent for this long after a timeout is taken to hang.
_GRACE_SECONDS = 30


class Dispatcher:
    def __init__(
        self,
        testbed: Testbed | RealPath,
        endpoints: Mapping[Handshake, Endpoints],
        dead: dict[Handshake, str],
        interrupts: Interrupts,
    ) -> None:
        self._testbed = testbed
        self._endpoints = endpoints
        self._timeout_ms = 0.0
        self._interrupts = interrupts
        self._selector = selectors.PollSelector()
        for handshake, pair in endpoints.items():
            self._selector.register(pair.client, selectors.EVENT_READ, (handshake, pair.client))
            self._selector.register(pair.server, selectors.EVENT_READ, (handshake, pair.server))
        self._ids = count()
        self._in_flight: dict[int, Attempt] = {}
        self._with_clients = 0
        self._uncollected: list[int] = []
        self._unreleased: deque[Attempt | Row] = deque()
        # The handshakes whose endpoints have died, and how.
        self.dead = dead
        self.key_log: TextIO | None = None
        self.keeper: Keeper | None = None
        self.warmers: Warmers | None = None
        self.finished = 0
        self.most_in_flight = 0

    @property
    def abandoned(self) -> int:
        return len(self._unreleased)

    def run(
        self,
        tasks: Iterable[Task],
        pacer: Pacer | None,
        timeout_ms: float,
        is_wanted: Callable[[Task], bool] = bool,
    ) -> Iterator[list[Row]]:
        """Yields at every turn the rows that are ready. Without a pacer, one task at a time.

        Rows come in the order of their starts. The quick samples finish first, so in any other
        order a run that is cut short would keep those and lose the slow ones.
        """
        backlog, next_check, self._timeout_ms = Backlog(tasks, is_wanted), 0.0, timeout_ms
        batch_ends = 0.0
        while (backlog or self._in_flight) and not self._interrupts.should_abandon:
            now, wait = time.monotonic(), _TICK_SECONDS
            if self._interrupts.should_stop:
                backlog = Backlog((), is_wanted)
            for _ in range(_STARTS_PER_TURN):
                if not backlog or (wait := self._try_starting(backlog, pacer)) > 0:
                    break
            self._collect_from_servers()
            if pacer and pacer.is_paced:
                # Taking reports up in batches leaves more of the cores to the handshakes.
                time.sleep(max(batch_ends - time.monotonic(), 0))
                wait -= time.monotonic() - now
                batch_ends = time.monotonic() + _BATCH_SECONDS
            for key, _ in self._selector.select(min(max(wait, 0), _TICK_SECONDS)):
                handshake, program = key.data
                self._listen(handshake, program, pacer)
            if now >= next_check:
                self._check_health(now)
                next_check = now + _TICK_SECONDS
            yield self._release_rows()

    def _try_starting(self, backlog: Backlog, pacer: Pacer | None) -> float:
        """0 if there may be more to start, or else how long to wait."""
        now = time.monotonic()

        def until_free(network: Shape) -> float:
            free_at = self._testbed.free_at(network)
            return _TICK_SECONDS if free_at is None else free_at - now

        # A sample is over when its client has reported, though its server's account is to come.
        if self._with_clients >= (pacer.most_in_flight if pacer else 1):
            return _TICK_SECONDS
        earliest = pacer.earliest(now) if pacer and pacer.is_paced else now
        if earliest > now + HORIZON_SECONDS:
            return earliest - now - HORIZON_SECONDS
        if not (task := backlog.take(lambda network: until_free(network) <= 0)):
            return min(map(until_free, backlog.blocked or ()), default=0)
        if task.cell.handshake in self.dead:
            self._pass_over(task)
        elif pacer and pacer.is_paced:
            self._start(task, pacer.book(task, earliest), is_booked=True)
        else:
            self._start(task, now, is_booked=False)
        return 0

    def _start(self, task: Task, start: float, *, is_booked: bool) -> None:
        lane = self._testbed.acquire(task.cell.network)
        attempt = Attempt(task, lane, start, time.time_ns(), self._testbed.link.lateness_ms(lane))
        number = next(self._ids)
        self._in_flight[number] = attempt
        self._unreleased.append(attempt)
        self._with_clients += 1
        if self.warmers:
            self.warmers.note(task.cell.handshake, 1)
        self.most_in_flight = max(self.most_in_flight, self._with_clients)
        timeout_ns = round(self._timeout_ms * 1e6)
        order = {"id": number, "from": lane.client, "to": lane.server, "timeout_ns": timeout_ns}
        order |= {"is_first": task.is_first, "start_ns": round(start * 1e9) if is_booked else None}
        # At once: orders that had been held back by a stall would all start together.
        self._endpoints[task.cell.handshake].client.send(order)

    def _pass_over(self, task: Task) -> None:
        """A plug-in would fail again. Any other death may be the host's doing, and is resumable."""
        if task.cell.handshake.has_plugin:
            self._unreleased.append(samples.not_run(task, self.dead[task.cell.handshake]))
            self.finished += 1

    def _listen(self, handshake: Handshake, program: Channel, pacer: Pacer | None) -> None:
        if handshake in self.dead:
            return
        try:
            reports = program.receive()
        except ProgramEndedError as ending:
            self._give_up(handshake, str(ending))
            return
        is_clients = program is self._endpoints[handshake].client
        for report in reports:
            attempt = self._in_flight[report["id"]]
            if is_clients:
                self._note_clients_report(attempt, report)
            if isinstance(program, Commands):
                row = samples.from_packets(attempt, self._packets(attempt), program.group)
            elif is_clients and handshake.has_our_server:
                self._uncollected.append(report["id"])
                continue
            else:
                attempt.server = None if is_clients else report
                row = samples.joined(attempt)
            if pacer:
                pacer.observe(attempt, row)
            self._finish(report["id"], row)

    def _note_clients_report(self, attempt: Attempt, report: Mapping[str, Any]) -> None:
        attempt.client = report
        if self.key_log and report.get("key_log"):
            self.key_log.write(report["key_log"])
        link = self._testbed.link
        attempt.lateness_ms = link.lateness_ms(attempt.lane) - attempt.lateness_before_ms
        attempt.lateness_ms += link.unreported_lateness_ms(attempt.lane, report.get("opening_ms"))
        self._with_clients -= 1

    def _collect_from_servers(self) -> None:
        """After the next starts, which matter more."""
        orders = defaultdict(list)
        for number in self._uncollected:
            if (attempt := self._in_flight.get(number)) and attempt.client:
                key = "first_bytes" if attempt.lane.client is None else "address"
                orders[attempt.task.cell.handshake].append({"id": number, key: attempt.client[key]})
        for handshake, together in orders.items():
            self._endpoints[handshake].server.send(*together)
        self._uncollected.clear()

    def _packets(self, attempt: Attempt) -> Mapping[str, Any]:
        assert self._testbed.tap
        attempt.packets = attempt.packets or self._testbed.tap.take(
            attempt.lane, attempt.started_at_ns
        )
        return attempt.packets

    def _finish(self, number: int, row: Row) -> None:
        attempt = self._in_flight.pop(number)
        attempt.row = row
        self._with_clients -= attempt.client is None
        self.finished += 1
        if self.warmers:
            self.warmers.note(attempt.task.cell.handshake, -1)
        if self.keeper and self.keeper.wants(row):
            self.keeper.keep(samples.capture(attempt, row, self._packets(attempt)))
        elif self._testbed.tap:
            self._testbed.tap.forget(attempt.lane)
        # A row may wait long for an older one, and these are large.
        attempt.client = attempt.server = attempt.packets = None
        # After a clean exchange every full segment has arrived; otherwise any may still be queued.
        is_clean = row["status"] == "ok" and not row.get("retransmits")
        self._testbed.release(attempt.lane, 0 if is_clean else row.get("packets") or 0)

    def _release_rows(self) -> list[Row]:
        rows = []
        while self._unreleased:
            oldest = self._unreleased[0]
            if (row := oldest.row if isinstance(oldest, Attempt) else oldest) is None:
                break
            self._unreleased.popleft()
            rows.append(row)
        if any(row["status"] != "ok" for row in rows):
            # A dead link would look like a timeout.
            self._testbed.check_alive()
        return rows

    def _check_health(self, now: float) -> None:
        self._testbed.check_alive()
        oldest = next(iter(self._in_flight.values()), None)
        if oldest and now > oldest.started + self._timeout_ms / 1e3 + _GRACE_SECONDS:
            self._give_up(oldest.task.cell.handshake, "An endpoint stopped answering")

    def _give_up(self, handshake: Handshake, reason: str) -> None:
        self.dead[handshake] = reason
        pair = self._endpoints[handshake]
        for program in (pair.client, pair.server):
            self._selector.unregister(program)
            program.kill()
        for number, attempt in list(self._in_flight.items()):
            if attempt.task.cell.handshake == handshake:
                self._finish(number, samples.failed(attempt, reason))

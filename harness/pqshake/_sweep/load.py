"""How much of the host is put to work. It falls when samples are disturbed beyond their budget."""

from pqshake import _host
from pqshake._config.experiment import Experiment
from pqshake._config.handshake import Handshake
from pqshake_analysis.cautions import DISTURBANCE_MS_PER_PAGE_BYTE

# Shares of the cores.
_LOWEST_LOAD, USUAL_LOAD, _HIGHEST_LOAD = 0.15, 0.4, 0.75
MOST_IN_FLIGHT = 4096
# The link and the runner are one thread each, and could not keep more cores at work.
_MOST_CORES = 8
_RUNNER_MS = 0.15
_PACKET_MS = 0.01
# It climbs quickly while hardly any sample is over budget, to a load that most grids bear.
_CLIMB, _SAMPLES_PER_CLIMB = 1.4, 100
_CALM_SHARE, _LOAD_THAT_ENDS_CLIMB = 0.03, 0.35
# Then it moves in proportion to how far the share of samples over budget is from this.
# Twice the share is a quarter faster, but moves some cells' p99 by over 1.5 ms.
_TOLERATED_SHARE, _SAMPLES_PER_VERDICT = 0.05, 200
_GAIN, _MOST_STEP_DOWN = 0.6, 0.15


def host_cost_ms(cpu_ms: float, packets: float) -> float:
    return cpu_ms + _RUNNER_MS + _PACKET_MS * packets


def cores_for(experiment: Experiment) -> int:
    """An endpoint is one thread."""
    return min(_host.cores(), 2 * len(experiment.handshakes), _MOST_CORES)


def budget_ms(cpu_ms: float, handshake: Handshake) -> float:
    """The disturbance that a sample may have. A cheap handshake is looked at more closely."""
    page_ms = handshake.response_bytes * DISTURBANCE_MS_PER_PAGE_BYTE
    return min(0.4 + cpu_ms / 2, 1 + cpu_ms / 10) + page_ms


class Governor:
    def __init__(self) -> None:
        self.load = _LOWEST_LOAD
        self._is_climbing = True
        self._judged = self._over_budget = 0

    def note(self, *, is_over_budget: bool) -> None:
        self._judged += 1
        self._over_budget += is_over_budget
        if self._judged < (_SAMPLES_PER_CLIMB if self._is_climbing else _SAMPLES_PER_VERDICT):
            return
        share = self._over_budget / self._judged
        self._judged = self._over_budget = 0
        self._is_climbing &= share <= _TOLERATED_SHARE and self.load < _LOAD_THAT_ENDS_CLIMB
        step = max(_GAIN * (_TOLERATED_SHARE - share), -_MOST_STEP_DOWN)
        self.load *= _CLIMB if self._is_climbing and share <= _CALM_SHARE else 1 + step
        self.load = min(max(self.load, _LOWEST_LOAD), _HIGHEST_LOAD)

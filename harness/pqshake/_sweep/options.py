"""How to run an experiment, as against what it is."""

from dataclasses import dataclass
from pathlib import Path

from pqshake_emulation.testbed import LinkChoice


@dataclass(frozen=True)
class Options:
    out: Path | None = None
    link: LinkChoice = "auto"
    concurrency: int | None = None
    let_cores_sleep: bool = False
    key_log: Path | None = None
    scheduler: str | None = None
    workers: int = 1
    bundle: Path | None = None

    @property
    def is_shared(self) -> bool:
        return bool(self.scheduler) or self.workers > 1

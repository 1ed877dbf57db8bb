use nix::time::{ClockId, clock_gettime};

pub type Nanos = i64;

pub const SECOND: Nanos = 1_000_000_000;

pub fn monotonic() -> Nanos {
    read(ClockId::CLOCK_MONOTONIC)
}

/// The clock of the kernel's packet stamps.
pub fn realtime() -> Nanos {
    read(ClockId::CLOCK_REALTIME)
}

fn read(clock: ClockId) -> Nanos {
    let time = clock_gettime(clock).expect("Linux always has this clock");
    time.tv_sec() * SECOND + time.tv_nsec()
}

//! The CPU time of this thread.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).expect("Linux always has this clock").into()
}

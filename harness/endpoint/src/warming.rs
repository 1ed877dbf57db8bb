//! Repeats an unmeasured handshake in memory, on each core in turn, when nothing else wants it.

use std::thread::sleep;
use std::time::Instant;

use anyhow::Result;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use serde::Deserialize;

use crate::stack::{Role, Settings};
use crate::{control, rehearsal};

#[derive(Deserialize)]
pub struct Request {
    handshake: Settings,
    /// How much longer it rests than it works.
    rest: f64,
}

pub fn run(Request { handshake, rest }: &Request) -> Result<()> {
    let stacks = [handshake.stack(Role::Client)?, handshake.stack(Role::Server)?];
    rehearsal::exchange(handshake, &stacks, true)?;
    let this_thread = Pid::from_raw(0);
    let allowed = sched_getaffinity(this_thread)?;
    let cores: Vec<_> =
        (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).collect();
    control::reply(&serde_json::json!({}))?;
    for &core in cores.iter().cycle() {
        let mut only = CpuSet::new();
        only.set(core)?;
        sched_setaffinity(this_thread, &only)?;
        // By the wall clock, so that it does less the busier the cores are.
        let start = Instant::now();
        rehearsal::exchange(handshake, &stacks, false)?;
        sleep(start.elapsed().mul_f64(*rest));
    }
    Ok(())
}

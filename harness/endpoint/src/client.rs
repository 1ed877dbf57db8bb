//! Starts an exchange for each order, and reports each one however it ends.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::time::{ClockId, clock_gettime};

use crate::connection::SCRATCH_BYTES;
use crate::control::{Control, Outbox, Poller, Wakeup};
use crate::sample::{Order, Sample};
use crate::stack::{Role, Settings};

pub struct InFlight {
    samples: BTreeMap<u64, Sample>,
    scratch: Vec<u8>,
}

pub fn run(settings: &Settings, mut control: Control) -> Result<()> {
    let stack = settings.stack(Role::Client)?;
    let poller = Poller::ready()?;
    let (mut outbox, mut in_flight) = (Outbox::open()?, InFlight::new());
    let (mut booked, mut alarm) = (BTreeMap::<(Duration, u64), Order>::new(), None);
    while let Some(wakeup) = poller.wait(&mut control, &[in_flight.deadline(), outbox.send()?])? {
        // Reported before it is freed, so that the runner's turn overlaps with that.
        for (id, mut sample, error) in in_flight.advance(&wakeup) {
            outbox.add(&sample.report(id, error)?)?;
            outbox.send()?;
        }
        while let Some(order) = control.next::<Order>()? {
            booked.insert((Duration::from_nanos(order.start_ns.unwrap_or(0)), order.id), order);
        }
        let now = monotonic()?;
        while let Some(due) = booked.first_entry().filter(|next| next.key().0 <= now) {
            let order = due.remove();
            in_flight.add(order.id, Sample::start(&order, settings, stack.as_ref(), &poller)?);
        }
        if let Some(&(next, _)) = booked.keys().next().filter(|next| Some(next.0) != alarm) {
            poller.wake_at(*alarm.insert(next))?;
        }
    }
    Ok(())
}

pub fn monotonic() -> Result<Duration> {
    Ok(clock_gettime(ClockId::CLOCK_MONOTONIC)?.into())
}

impl InFlight {
    pub fn new() -> Self {
        Self { samples: BTreeMap::new(), scratch: vec![0; SCRATCH_BYTES] }
    }

    pub fn add(&mut self, id: u64, sample: Sample) {
        self.samples.insert(id, sample);
    }

    /// Deadlines come nearly in the order of the numbers, and one that is noticed late still holds.
    pub fn deadline(&self) -> Option<Instant> {
        self.samples.values().next().map(|oldest| oldest.deadline)
    }

    /// Gives those that have ended, each with its error.
    pub fn advance(&mut self, wakeup: &Wakeup) -> Vec<(u64, Sample, Option<anyhow::Error>)> {
        let mut ended = Vec::new();
        for &id in &wakeup.sockets {
            let Some(sample) = self.samples.get_mut(&id) else { continue };
            match sample.step(wakeup.at, &mut self.scratch) {
                Ok(false) => {}
                outcome => {
                    ended.extend(self.samples.remove(&id).map(|sample| (id, sample, outcome.err())))
                }
            }
        }
        let now = Instant::now();
        while let Some(oldest) =
            self.samples.first_entry().filter(|oldest| oldest.get().deadline <= now)
        {
            let (id, sample) = oldest.remove_entry();
            ended.push((id, sample, None));
        }
        ended
    }
}

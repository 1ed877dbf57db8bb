//! Many clients at once, for a server's capacity.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::client::{InFlight, monotonic};
use crate::control::{self, Control, Poller};
use crate::sample::{Order, Sample};
use crate::stack::{Role, Settings, Stack};

/// So that a backlog of starts cannot keep those in flight from ending.
const STARTS_PER_TURN: usize = 32;

/// Times are on the monotonic clock.
#[derive(Deserialize)]
struct Load {
    from: IpAddr,
    to: IpAddr,
    timeout_ns: u64,
    starts_ns: Vec<u64>,
    /// In a closed loop, each transaction that ends before this starts another.
    repeat_until_ns: Option<u64>,
    #[serde(default)]
    is_first: bool,
}

#[derive(Serialize)]
struct Transaction {
    /// When it should have started, whether or not this process could keep up.
    due_ns: u64,
    started_ns: u64,
    ended_ns: u64,
    status: &'static str,
    error: Option<String>,
}

pub fn run(settings: &Settings, mut control: Control) -> Result<()> {
    let stack = settings.stack(Role::Client)?;
    let poller = Poller::ready()?;
    while poller.wait(&mut control, &[])?.is_some() {
        while let Some(load) = control.next()? {
            control::reply(&apply(&load, settings, stack.as_ref(), &poller, &mut control)?)?;
        }
    }
    Ok(())
}

fn apply(
    load: &Load,
    settings: &Settings,
    stack: &dyn Stack,
    poller: &Poller,
    control: &mut Control,
) -> Result<Vec<Transaction>> {
    let now_ns = || anyhow::Ok(monotonic()?.as_nanos() as u64);
    let mut starts: BinaryHeap<_> = load.starts_ns.iter().copied().map(Reverse).collect();
    let (mut in_flight, mut transactions) = (InFlight::new(), Vec::<Transaction>::new());
    while !starts.is_empty() || in_flight.deadline().is_some() {
        starts.peek().map(|next| poller.wake_at(Duration::from_nanos(next.0))).transpose()?;
        let Some(wakeup) = poller.wait(control, &[in_flight.deadline()])? else { break };
        for (id, mut sample, error) in in_flight.advance(&wakeup) {
            let report = sample.report(id, error)?;
            let ended = &mut transactions[id as usize];
            (ended.ended_ns, ended.status, ended.error) = (now_ns()?, report.status, report.error);
            if load.repeat_until_ns.is_some_and(|end| ended.ended_ns < end) {
                starts.push(Reverse(ended.ended_ns));
            }
        }
        for _ in 0..STARTS_PER_TURN {
            let started_ns = now_ns()?;
            let Some(&Reverse(due_ns)) = starts.peek().filter(|next| next.0 <= started_ns) else {
                break;
            };
            starts.pop();
            let &Load { from, to, timeout_ns, is_first, .. } = load;
            let id = transactions.len() as u64;
            let order = Order { id, from: Some(from), to, timeout_ns, start_ns: None, is_first };
            in_flight.add(id, Sample::start(&order, settings, stack, poller)?);
            transactions.push(Transaction {
                due_ns,
                started_ns,
                ended_ns: 0,
                status: "",
                error: None,
            });
        }
    }
    Ok(transactions)
}

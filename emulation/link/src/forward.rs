//! The user-space link: carries frames between two interfaces, each through its own lane.
//!
//! Any fault ends the process, and with it the run: a packet that the link lost by accident
//! would look like a result.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::stdin;
use std::os::fd::{AsFd, RawFd};
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use memmap2::MmapRaw;
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use serde::Deserialize;

use crate::clock::{self, Nanos};
use crate::lane::{Lane, Shape};
use crate::port::{PREFIX_BYTES, Port};

const LANES: usize = 1 << 16;
/// The low 16 bits of the IPv4 destination name the lane.
const LANE_OFFSET: usize = PREFIX_BYTES + 14 + 18;
/// Frames taken from a port in one turn, so that a flood of arrivals cannot hold up departures.
const ARRIVALS_PER_TURN: usize = 64;
/// There is no lane 0. In its place in the table, the runner keeps the shortest delay in use.
const SHORTEST_DELAY: usize = 0;
/// About what a timer takes to wake a thread. The rest of the wait is spent spinning.
const WAKE_EARLY: Nanos = 15_000;
const SHORTEST_NAP: Nanos = 500_000;
const LONGEST_NAP: Nanos = 2_000_000;

#[derive(Deserialize)]
struct Settings {
    /// The client's side, then the server's.
    interfaces: [String; 2],
    largest_frame: usize,
    seed: u64,
    pools: Vec<Pool>,
    /// Memory shared with the runner, which takes each lane's total lateness.
    table_fd: RawFd,
}

#[derive(Deserialize)]
struct Pool {
    first: usize,
    count: usize,
    shape: Shape,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Departure {
    due: Nanos,
    lane: usize,
    direction: usize,
    frame: Vec<u8>,
}

struct Link {
    ports: [Port; 2],
    lanes: Vec<Option<Box<Lane>>>,
    departures: BinaryHeap<Reverse<Departure>>,
    table: MmapRaw,
}

pub fn run() -> Result<()> {
    let line = stdin().lines().next().context("no settings")??;
    let mut link = Link::new(serde_json::from_str(&line)?)?;
    std::thread::spawn(|| {
        stdin().lines().for_each(drop);
        std::process::exit(0);
    });
    nix::sys::prctl::set_timerslack(1)?;
    println!("{{}}");
    loop {
        link.accept_arrivals()?;
        link.release_due()?;
        link.sleep()?;
    }
}

impl Link {
    fn new(settings: Settings) -> Result<Self> {
        let mut random = Rng::with_seed(settings.seed);
        let mut lanes: Vec<_> = (0..LANES).map(|_| None).collect();
        for pool in &settings.pools {
            for lane in &mut lanes[pool.first..pool.first + pool.count] {
                *lane = Some(Box::new(Lane::new(pool.shape, random.fork())));
            }
        }
        let table = MmapRaw::map_raw(settings.table_fd)?;
        ensure!(table.len() >= LANES * size_of::<AtomicI64>(), "the shared table is too small");
        let [client, server] =
            settings.interfaces.map(|name| Port::open(&name, settings.largest_frame));
        Ok(Self { ports: [client?, server?], lanes, departures: BinaryHeap::new(), table })
    }

    fn accept_arrivals(&mut self) -> Result<()> {
        let clock_offset = clock::realtime() - clock::monotonic();
        for (direction, port) in self.ports.iter_mut().enumerate() {
            for _ in 0..ARRIVALS_PER_TURN {
                let Some((stamp, frame)) = port.receive()? else { break };
                let arrival = (stamp - clock_offset).min(clock::monotonic());
                let lane =
                    usize::from(u16::from_be_bytes([frame[LANE_OFFSET], frame[LANE_OFFSET + 1]]));
                let state = self.lanes[lane].as_mut().context("a packet belongs to no lane")?;
                if let Some(due) = state.departure(direction, arrival, frame.len() - PREFIX_BYTES) {
                    self.departures.push(Reverse(Departure { due, lane, direction, frame }));
                }
            }
        }
        Ok(())
    }

    fn release_due(&mut self) -> Result<()> {
        loop {
            let now = clock::monotonic();
            if self.departures.peek().is_none_or(|next| next.0.due > now) {
                return Ok(());
            }
            let Reverse(packet) = self.departures.pop().expect("it was just seen");
            let lane = self.lanes[packet.lane].as_mut().expect("it came through this lane");
            let lateness = lane.charge_lateness(packet.due, now);
            self.shared(packet.lane).fetch_add(lateness, Ordering::Relaxed);
            self.ports[1 - packet.direction].send(&packet.frame)?;
        }
    }

    /// Being woken for each arrival costs the sender time. The ring has the arrival stamps, so
    /// while every lane in use is long enough, it is only looked at now and then.
    fn sleep(&self) -> Result<()> {
        let nap = (self.shared(SHORTEST_DELAY).load(Ordering::Relaxed) / 2).min(LONGEST_NAP);
        let mut ports =
            self.ports.each_ref().map(|port| PollFd::new(port.as_fd(), PollFlags::POLLIN));
        let (watched, mut timeout) = match nap {
            _ if self.ports.iter().any(Port::has_frame) => return Ok(()),
            ..SHORTEST_NAP => (&mut ports[..], LONGEST_NAP),
            _ => (&mut [][..], nap),
        };
        if let Some(next) = self.departures.peek() {
            timeout = timeout.min(next.0.due - WAKE_EARLY - clock::monotonic());
        }
        if timeout <= 0 {
            return Ok(());
        }
        match ppoll(watched, Some(Duration::from_nanos(timeout as u64).into()), None) {
            Ok(_) | Err(Errno::EINTR) => Ok(()),
            Err(error) => Err(error).context("waiting for packets"),
        }
    }

    fn shared(&self, index: usize) -> &AtomicI64 {
        assert!(index < LANES);
        // SAFETY: the table has that many aligned entries, and lives as long as `self`.
        unsafe { AtomicI64::from_ptr(self.table.as_mut_ptr().cast::<i64>().add(index)) }
    }
}

//! An exchange on a TCP socket, with what it cost and how much the host held it up.

use std::io;
use std::net::IpAddr;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use nix::sys::socket::{setsockopt, sockopt};
use pqshake_crypto::clock::cpu_time;
use serde::Serialize;
use socket2::{Domain, Socket, Type};

use crate::client::monotonic;
use crate::exchange::Exchange;

/// The kernel's longest tick, which is the resolution of `tcpi_last_data_recv`.
const TICK: Duration = Duration::from_millis(10);
pub const SCRATCH_BYTES: usize = 1 << 16;
/// A page comes in many small pieces, which are not worth telling the runner of one by one.
const MOST_STRETCHES: usize = 32;
const SHORTEST_REST: Duration = Duration::from_micros(50);

pub struct Connection {
    pub exchange: Exchange,
    cpu: Duration,
    disturbance: Duration,
    idle_since: Instant,
    stretches: Vec<(Instant, Instant)>,
}

/// One end's half of a sample.
#[derive(Serialize)]
pub struct Account {
    handshake_bytes: usize,
    segments: u32,
    retransmits: u32,
    cpu_ms: f64,
    disturbance_ms: f64,
    congestion: String,
    mtu: u32,
    /// When each turn's input arrived, when it started and, if it wrote a flight, ended.
    turns_ms: Vec<(Option<f64>, f64, Option<f64>)>,
    /// When it was at work, on the monotonic clock.
    stretches_ns: Vec<[u64; 2]>,
    /// Key generation, derivation and proof, where the stack can tell them apart.
    costs_ms: Option<[f64; 3]>,
}

/// The start of a stretch of work.
pub struct Stopwatch {
    wall: Instant,
    cpu: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { wall: Instant::now(), cpu: cpu_time() }
    }
}

impl Connection {
    /// `arrived` is when there could first have been anything to do.
    pub fn new(exchange: Exchange, arrived: Instant) -> Self {
        Self {
            exchange,
            cpu: Duration::ZERO,
            disturbance: Duration::ZERO,
            idle_since: arrived,
            stretches: Vec::new(),
        }
    }

    /// Takes up what has arrived. `woke` is when this process learned of it.
    pub fn step(&mut self, work: Stopwatch, woke: Instant, scratch: &mut [u8]) -> Result<bool> {
        if let Some(stamp) = self.exchange.session.wire().fill(scratch) {
            let mut waited = SystemTime::now().duration_since(stamp).unwrap_or_default();
            let info = self.tcp_info()?;
            if info.tcpi_rcv_ooopack > 0 {
                // The stamp may be that of a segment which then waited for a retransmission.
                let coarse =
                    Duration::from_millis(info.tcpi_last_data_recv.into()).saturating_sub(TICK);
                waited = waited.min(coarse.max(woke.elapsed()));
            }
            // What arrived during this connection's own work was not kept waiting by the host.
            self.disturbance +=
                waited.min(self.idle_since.elapsed()).saturating_sub(work.wall.elapsed());
        }
        let outcome = self.exchange.advance();
        self.charge(work);
        outcome
    }

    pub fn charge(&mut self, work: Stopwatch) {
        let cpu = cpu_time() - work.cpu;
        self.idle_since = Instant::now();
        self.cpu += cpu;
        self.disturbance += (self.idle_since - work.wall).saturating_sub(cpu);
        let has_room = self.stretches.len() < MOST_STRETCHES;
        match self.stretches.last_mut() {
            Some((_, end)) if work.wall - *end < SHORTEST_REST => *end = self.idle_since,
            _ if has_room => self.stretches.push((work.wall, self.idle_since)),
            _ => {}
        }
    }

    /// A SYN-ACK has no arrival stamp, but the kernel has timed its round trip, which this gives.
    pub fn charge_wait_for_connect(
        &mut self,
        now: Instant,
        woke: Instant,
    ) -> Result<Option<Duration>> {
        let info = self.tcp_info()?;
        let timed =
            (info.tcpi_total_retrans == 0).then(|| Duration::from_micros(info.tcpi_rtt.into()));
        self.disturbance +=
            timed.map_or(now - woke, |trip| (now - self.idle_since).saturating_sub(trip));
        Ok(timed)
    }

    pub fn socket(&mut self) -> &Socket {
        self.exchange.session.wire().socket.as_ref().expect("a connection has a socket")
    }

    /// Its times count from `origin`.
    pub fn account(&mut self, origin: Instant) -> Result<Account> {
        let since = |time| milliseconds(time - origin) - milliseconds(origin - time);
        let turns = self.exchange.turns.iter();
        let turns_ms = turns
            .map(|turn| {
                (
                    turn.arrived.map(since),
                    since(turn.started),
                    turn.writes.first().map(|_| since(turn.ended)),
                )
            })
            .collect();
        let (now, clock) = (Instant::now(), monotonic()?);
        let on_the_clock = |time| (clock - (now - time)).as_nanos() as u64;
        let stretches = self.stretches.iter();
        let stretches_ns = stretches.map(|&(start, end)| [start, end].map(on_the_clock)).collect();
        let mut costs_ms = None;
        self.exchange.session.observe(&mut |observed| {
            costs_ms = observed
                .costs
                .map(|costs| [costs.keygen, costs.derive, costs.proof].map(milliseconds));
        });
        let info = self.tcp_info()?;
        let congestion = self.socket().tcp_congestion()?;
        Ok(Account {
            handshake_bytes: self.exchange.handshake_bytes(),
            segments: info.tcpi_segs_out,
            retransmits: info.tcpi_total_retrans,
            cpu_ms: milliseconds(self.cpu),
            disturbance_ms: milliseconds(self.disturbance),
            congestion: String::from_utf8_lossy(&congestion).trim_end_matches('\0').to_owned(),
            mtu: info.tcpi_pmtu,
            turns_ms,
            stretches_ns,
            costs_ms,
        })
    }

    fn tcp_info(&mut self) -> io::Result<libc::tcp_info> {
        let mut length = size_of::<libc::tcp_info>() as libc::socklen_t;
        // SAFETY: the structure is plain integers, and the kernel writes at most `length` bytes.
        unsafe {
            let mut info: libc::tcp_info = std::mem::zeroed();
            let descriptor = self.socket().as_raw_fd();
            nix::errno::Errno::result(libc::getsockopt(
                descriptor,
                libc::IPPROTO_TCP,
                libc::TCP_INFO,
                (&raw mut info).cast(),
                &mut length,
            ))?;
            Ok(info)
        }
    }
}

/// Sockets accepted from one of these inherit its options.
pub fn tcp_socket(like: IpAddr) -> Result<Socket> {
    let domain = if like.is_ipv4() { Domain::IPV4 } else { Domain::IPV6 };
    let socket = Socket::new(domain, Type::STREAM.nonblocking(), None)?;
    socket.set_tcp_nodelay(true)?;
    // Close with a reset: no TIME_WAIT to use up ports, and nothing to retransmit into the lane.
    socket.set_linger(Some(Duration::ZERO))?;
    setsockopt(&socket, sockopt::ReceiveTimestampns, &true)?;
    Ok(socket)
}

pub fn milliseconds(duration: Duration) -> f64 {
    duration.as_nanos() as f64 / 1e6
}

//! Starts an exchange for each order, and reports each one however it ends.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use nix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use crate::connection::{Account, Connection, SCRATCH_BYTES, Stopwatch, milliseconds, tcp_socket};
use crate::control::{self, Control, Poller};
use crate::exchange::Exchange;
use crate::stack::{Role, Settings, Stack};
use crate::wire::Wire;

#[derive(Deserialize)]
struct Order {
    id: u64,
    from: IpAddr,
    to: IpAddr,
    timeout_ns: u64,
    /// On the monotonic clock; otherwise at once.
    start_ns: Option<u64>,
    #[serde(default)]
    is_first: bool,
}

#[derive(Serialize)]
struct Report {
    id: u64,
    address: Option<SocketAddr>,
    status: &'static str,
    error: Option<String>,
    started_at_ns: u64,
    connect_ms: Option<f64>,
    /// The round trip of a SYN that was sent once, by the kernel's clock.
    opening_ms: Option<f64>,
    server_auth_ms: Option<f64>,
    handshake_ms: Option<f64>,
    first_byte_ms: Option<f64>,
    response_ms: Option<f64>,
    key_log: Option<String>,
    #[serde(flatten)]
    account: Account,
}

struct Sample {
    connection: Connection,
    address: Option<SocketAddr>,
    started_at: SystemTime,
    start: Instant,
    deadline: Instant,
    connected: Option<Instant>,
    opening: Option<Duration>,
}

pub fn run(settings: &Settings, mut control: Control) -> Result<()> {
    let stack = settings.stack(Role::Client)?;
    let poller = Poller::ready()?;
    let mut samples = BTreeMap::<u64, Sample>::new();
    let mut scratch = vec![0; SCRATCH_BYTES];
    let (mut booked, mut alarm) = (BTreeMap::<(Duration, u64), Order>::new(), None);
    // Deadlines come nearly in the order of the numbers, and one that is noticed late still holds.
    while let Some(wakeup) =
        poller.wait(&mut control, samples.values().next().map(|oldest| oldest.deadline))?
    {
        let mut ended = Vec::new();
        for id in wakeup.sockets {
            let Some(sample) = samples.get_mut(&id) else { continue };
            match sample.step(wakeup.at, &mut scratch) {
                Ok(false) => {}
                Ok(true) if settings.awaits_close() && sample.is_open() => {}
                outcome => {
                    ended.extend(samples.remove(&id).map(|sample| (id, sample, outcome.err())))
                }
            }
        }
        let now = Instant::now();
        while let Some(oldest) = samples.first_entry().filter(|oldest| oldest.get().deadline <= now)
        {
            let (id, sample) = oldest.remove_entry();
            ended.push((id, sample, None));
        }
        for (id, sample, error) in ended {
            control::reply(&sample.report(id, error)?)?;
        }
        while let Some(order) = control.next::<Order>()? {
            booked.insert((Duration::from_nanos(order.start_ns.unwrap_or(0)), order.id), order);
        }
        let now = Duration::from(clock_gettime(ClockId::CLOCK_MONOTONIC)?);
        while let Some(due) = booked.first_entry().filter(|next| next.key().0 <= now) {
            let order = due.remove();
            samples.insert(order.id, Sample::start(&order, settings, stack.as_ref(), &poller)?);
        }
        if let Some(&(next, _)) = booked.keys().next().filter(|next| Some(next.0) != alarm) {
            poller.wake_at(*alarm.insert(next))?;
        }
    }
    Ok(())
}

impl Sample {
    /// A failure here is the host's and not the handshake's, so it ends the process.
    fn start(
        order: &Order,
        settings: &Settings,
        stack: &dyn Stack,
        poller: &Poller,
    ) -> Result<Self> {
        let socket = tcp_socket().context("opening a socket")?;
        socket.bind(&SocketAddr::new(order.from, 0).into())?;
        let address = socket.local_addr()?.as_socket();
        let session = stack.session(
            Wire::new(Some(socket), settings.flush),
            order.is_first,
            settings.observations(),
        )?;
        let mut connection = Connection::new(
            Exchange::new(session, Role::Client, settings.response_bytes),
            Instant::now(),
        );

        let (started_at, work, start) = (SystemTime::now(), Stopwatch::start(), Instant::now());
        match connection.socket().connect(&SocketAddr::new(order.to, settings.port).into()) {
            Err(error) if error.raw_os_error() != Some(libc::EINPROGRESS) => {
                return Err(error).context("connecting");
            }
            _ => poller.watch(connection.socket(), order.id)?,
        }
        connection.charge(work);
        let deadline = start + Duration::from_nanos(order.timeout_ns);
        Ok(Self {
            connection,
            address,
            started_at,
            start,
            deadline,
            connected: None,
            opening: None,
        })
    }

    fn step(&mut self, woke: Instant, scratch: &mut [u8]) -> Result<bool> {
        if self.connected.is_none() {
            let now = Instant::now();
            if let Some(error) = self.connection.socket().take_error()? {
                return Err(error).context("connecting");
            }
            self.connected = Some(now);
            self.opening = self.connection.charge_wait_for_connect(now, woke)?;
        }
        self.connection.step(Stopwatch::start(), woke, scratch)
    }

    fn is_open(&mut self) -> bool {
        matches!(self.connection.exchange.session.wire().has_ended(), Ok(false))
    }

    fn report(mut self, id: u64, error: Option<anyhow::Error>) -> Result<Report> {
        let (account, mut key_log) = (self.connection.account(self.start)?, None);
        self.connection
            .exchange
            .session
            .observe(&mut |observed| key_log.clone_from(&observed.key_log));
        let milestones = &self.connection.exchange.milestones;
        let reached = |time: Option<Instant>| {
            time.filter(|&time| time <= self.deadline).map(|time| milliseconds(time - self.start))
        };
        let tcp_gave_up = |error: &anyhow::Error| {
            error.chain().any(|cause| {
                cause
                    .downcast_ref::<io::Error>()
                    .is_some_and(|cause| cause.kind() == ErrorKind::TimedOut)
            })
        };
        let (status, error) = match error {
            None if reached(milestones.finished).is_some() => ("ok", None),
            None => ("timeout", Some("no response within the timeout".to_owned())),
            Some(error) if tcp_gave_up(&error) => ("timeout", Some("TCP gave up".to_owned())),
            Some(error) => ("failed", Some(crate::describe(&error))),
        };
        Ok(Report {
            id,
            address: self.address,
            status,
            error,
            started_at_ns: self.started_at.duration_since(SystemTime::UNIX_EPOCH)?.as_nanos()
                as u64,
            connect_ms: reached(self.connected),
            opening_ms: self.opening.map(milliseconds),
            server_auth_ms: reached(milestones.peer_authenticated),
            handshake_ms: reached(milestones.handshake),
            first_byte_ms: reached(milestones.first_byte),
            response_ms: reached(milestones.finished),
            key_log,
            account,
        })
    }
}

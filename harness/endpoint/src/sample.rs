//! One connection of a client, from `connect` to its report.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::connection::{Account, Connection, Stopwatch, milliseconds, tcp_socket};
use crate::control::Poller;
use crate::exchange::Exchange;
use crate::stack::{Role, Settings, Stack};
use crate::wire::Wire;

#[derive(Deserialize)]
pub struct Order {
    pub id: u64,
    pub from: Option<IpAddr>,
    pub to: IpAddr,
    pub timeout_ns: u64,
    /// On the monotonic clock; otherwise at once.
    pub start_ns: Option<u64>,
    #[serde(default)]
    pub is_first: bool,
}

#[derive(Serialize)]
pub struct Report {
    id: u64,
    address: Option<SocketAddr>,
    pub status: &'static str,
    pub error: Option<String>,
    started_at_ns: u64,
    connect_ms: Option<f64>,
    /// The round trip of a SYN that was sent once, by the kernel's clock.
    opening_ms: Option<f64>,
    server_hello_ms: Option<f64>,
    server_auth_ms: Option<f64>,
    handshake_ms: Option<f64>,
    first_byte_ms: Option<f64>,
    response_ms: Option<f64>,
    key_log: Option<String>,
    /// For a server that gives no account of its own.
    received_handshake_bytes: Option<usize>,
    /// Names the connection to a server beyond a NAT.
    first_bytes: Option<Vec<u8>>,
    #[serde(flatten)]
    account: Account,
}

pub struct Sample {
    connection: Connection,
    address: Option<SocketAddr>,
    started_at: SystemTime,
    start: Instant,
    pub deadline: Instant,
    awaits_close: bool,
    is_routed: bool,
    connected: Option<Instant>,
    opening: Option<Duration>,
}

impl Sample {
    /// A failure here is the host's and not the handshake's, so it ends the process.
    pub fn start(
        order: &Order,
        settings: &Settings,
        stack: &dyn Stack,
        poller: &Poller,
    ) -> Result<Self> {
        let socket = tcp_socket(order.to).context("opening a socket")?;
        order.from.map(|from| socket.bind(&SocketAddr::new(from, 0).into())).transpose()?;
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
            awaits_close: settings.awaits_close(),
            is_routed: order.from.is_none(),
            connected: None,
            opening: None,
        })
    }

    /// True once it is over.
    pub fn step(&mut self, woke: Instant, scratch: &mut [u8]) -> Result<bool> {
        if self.connected.is_none() {
            let now = Instant::now();
            if let Some(error) = self.connection.socket().take_error()? {
                return Err(error).context("connecting");
            }
            self.connected = Some(now);
            self.opening = self.connection.charge_wait_for_connect(now, woke)?;
        }
        let is_finished = self.connection.step(Stopwatch::start(), woke, scratch)?;
        let is_open = matches!(self.connection.exchange.session.wire().has_ended(), Ok(false));
        Ok(is_finished && !(self.awaits_close && is_open))
    }

    pub fn report(&mut self, id: u64, error: Option<anyhow::Error>) -> Result<Report> {
        let (account, mut key_log) = (self.connection.account(self.start)?, None);
        self.connection
            .exchange
            .session
            .observe(&mut |observed| key_log.clone_from(&observed.key_log));
        let wire = self.connection.exchange.session.wire();
        let first_bytes = self.is_routed.then(|| wire.first_sent.clone());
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
            server_hello_ms: reached(milestones.heard),
            server_auth_ms: reached(milestones.peer_authenticated),
            handshake_ms: reached(milestones.handshake),
            first_byte_ms: reached(milestones.first_byte),
            response_ms: reached(milestones.finished),
            key_log,
            received_handshake_bytes: self.connection.exchange.received_handshake_bytes,
            first_bytes,
            account,
        })
    }
}

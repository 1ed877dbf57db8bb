//! Serves every connection, and keeps its account until the runner collects it.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Shutdown, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use pqshake_protocols::Observations;
use serde::{Deserialize, Serialize};
use socket2::Socket;

use crate::connection::{Account, Connection, SCRATCH_BYTES, Stopwatch, milliseconds, tcp_socket};
use crate::control::{Control, Outbox, Poller};
use crate::exchange::Exchange;
use crate::stack::{Role, Settings, Stack};
use crate::wire::Wire;

/// Below these tokens lie those of the connections.
const FIRST_LISTENER: u64 = 1 << 62;
const BACKLOG: i32 = 4096;
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(default)]
pub struct Listening {
    addresses: Vec<IpAddr>,
    clients: Clients,
    /// How long a connection that has no lane may stay.
    patience_ms: u64,
    /// With other processes, among which the kernel deals the connections.
    shares_port: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Clients {
    /// Each has an address of its own.
    OnLanes,
    /// Known by their first bytes.
    Routed,
    /// Nobody asks for their accounts.
    Anyone,
}

#[derive(Deserialize)]
struct Order {
    id: u64,
    address: Option<SocketAddr>,
    first_bytes: Option<Vec<u8>>,
}

/// All but `id` are absent if the client's connection never got here.
#[derive(Default, Serialize)]
struct Report {
    id: u64,
    error: Option<String>,
    server_done_ms: Option<f64>,
    #[serde(flatten)]
    account: Option<Account>,
}

struct Served {
    connection: Connection,
    client: SocketAddr,
    accepted: Instant,
    closes: bool,
    error: Option<anyhow::Error>,
}

struct Server<'a> {
    settings: &'a Settings,
    stack: Box<dyn Stack>,
    poller: Poller,
    served: HashMap<u64, Served>,
    accepted: u64,
    started: Instant,
    scratch: Vec<u8>,
}

pub fn run(settings: &Settings, mut control: Control) -> Result<()> {
    let (stack, listening) = (settings.stack(Role::Server)?, &settings.listening);
    let listen = |&address| listening.open(SocketAddr::new(address, settings.port));
    let listeners = listening.addresses.iter().map(listen).collect::<Result<Vec<_>>>()?;
    let mut server = Server {
        settings,
        stack,
        poller: Poller::ready()?,
        served: HashMap::new(),
        accepted: 0,
        started: Instant::now(),
        scratch: vec![0; SCRATCH_BYTES],
    };
    for (token, listener) in (FIRST_LISTENER..).zip(&listeners) {
        server.poller.watch_listener(listener, token)?;
    }
    let mut outbox = Outbox::open()?;
    let mut sweep = (listening.clients != Clients::OnLanes).then(Instant::now);
    while let Some(wakeup) = server.poller.wait(&mut control, &[sweep, outbox.send()?])? {
        for token in wakeup.sockets {
            match token.checked_sub(FIRST_LISTENER) {
                Some(index) => server.accept(&listeners[index as usize], wakeup.at)?,
                None => server.step(token, Stopwatch::start(), wakeup.at),
            }
        }
        while let Some(order) = control.next()? {
            outbox.add(&server.collect(&order)?)?;
        }
        if sweep.is_some_and(|due| due <= wakeup.at) {
            let patience = Duration::from_millis(listening.patience_ms);
            server.served.retain(|_, served| served.accepted.elapsed() < patience);
            sweep = Some(wakeup.at + SWEEP_INTERVAL);
        }
    }
    Ok(())
}

impl Default for Listening {
    fn default() -> Self {
        Self {
            addresses: vec![Ipv4Addr::UNSPECIFIED.into()],
            clients: Clients::OnLanes,
            patience_ms: 3_600_000,
            shares_port: false,
        }
    }
}

impl Listening {
    fn open(&self, address: SocketAddr) -> Result<Socket> {
        let listener = tcp_socket(address.ip())?;
        listener.set_reuse_address(true)?;
        listener.set_reuse_port(self.shares_port)?;
        if address.is_ipv6() {
            listener.set_only_v6(true)?;
        }
        listener.bind(&address.into()).with_context(|| format!("listening on {address}"))?;
        listener.listen(BACKLOG)?;
        Ok(listener)
    }
}

impl Server<'_> {
    /// One at a time, as nginx does, so that a backlog cannot starve those who were let in.
    fn accept(&mut self, listener: &Socket, woke: Instant) -> Result<()> {
        let clients = self.settings.listening.clients;
        let work = Stopwatch::start();
        let (socket, client) = match listener.accept4(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => return Ok(()),
            other => other.context("accepting a connection")?,
        };
        let client = client.as_socket().context("a client without an address")?;
        self.accepted += 1;
        let token = if clients == Clients::OnLanes { lane_of(client) } else { self.accepted };
        self.poller.watch(&socket, token)?;
        let wire = Wire::new(Some(socket), self.settings.flush);
        let session = self.stack.session(wire, false, Observations::default())?;
        let mut exchange = Exchange::new(session, Role::Server, self.settings.response_bytes);
        exchange.is_lenient = clients == Clients::Anyone;
        let served = Served {
            connection: Connection::new(exchange, self.started),
            client,
            accepted: woke,
            closes: self.settings.awaits_close() || clients == Clients::Anyone,
            error: None,
        };
        // A lane carries one exchange at a time, so whatever this replaces was abandoned.
        self.served.insert(token, served);
        self.step(token, work, woke);
        Ok(())
    }

    fn step(&mut self, token: u64, work: Stopwatch, woke: Instant) {
        let Some(served) = self.served.get_mut(&token) else { return };
        served.step(work, woke, &mut self.scratch);
        if self.settings.listening.clients == Clients::Anyone && served.is_left(&mut self.scratch) {
            self.served.remove(&token);
        }
    }

    fn collect(&mut self, order: &Order) -> Result<Report> {
        let token = match (&order.first_bytes, order.address) {
            (Some(first), _) => (self.served.iter_mut())
                .filter_map(|(&token, served)| (served.first_bytes() == first).then_some(token))
                .max(),
            (None, client) => client.map(lane_of),
        };
        let is_meant = |served: &Served| order.address.is_none_or(|client| served.client == client);
        match token.and_then(|token| self.served.remove(&token)).filter(is_meant) {
            Some(served) => served.report(order.id),
            None => Ok(Report { id: order.id, ..Report::default() }),
        }
    }
}

fn lane_of(client: SocketAddr) -> u64 {
    match client {
        SocketAddr::V4(client) => client.ip().to_bits().into(),
        SocketAddr::V6(client) => (client.ip().to_bits() as u16).into(),
    }
}

impl Served {
    fn step(&mut self, work: Stopwatch, woke: Instant, scratch: &mut [u8]) {
        if self.is_done() || self.error.is_some() {
            return;
        }
        self.error = self.connection.step(work, woke, scratch).err();
        if self.error.is_some() || (self.closes && self.is_done()) {
            let _ = self.connection.socket().shutdown(Shutdown::Write);
        }
    }

    fn is_done(&mut self) -> bool {
        let exchange = &mut self.connection.exchange;
        exchange.milestones.finished.is_some() && !exchange.session.wire().is_backlogged()
    }

    /// Whether the client has gone from an exchange that is over.
    fn is_left(&mut self, scratch: &mut [u8]) -> bool {
        if !self.is_done() && self.error.is_none() {
            return false;
        }
        let wire = self.connection.exchange.session.wire();
        wire.fill(scratch);
        wire.drain(|_| ());
        !matches!(wire.has_ended(), Ok(false))
    }

    fn first_bytes(&mut self) -> &[u8] {
        &self.connection.exchange.session.wire().first_received
    }

    fn report(mut self, id: u64) -> Result<Report> {
        let milestones = &self.connection.exchange.milestones;
        let origin = milestones.heard.unwrap_or_else(Instant::now);
        Ok(Report {
            id,
            error: self.error.as_ref().map(crate::describe),
            server_done_ms: milestones
                .heard
                .zip(milestones.handshake)
                .map(|(hello, done)| milliseconds(done - hello)),
            account: Some(self.connection.account(origin)?),
        })
    }
}

//! Serves every connection, and keeps its account until the runner collects it.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, Shutdown, SocketAddr};
use std::time::Instant;

use anyhow::{Context, Result};
use pqshake_protocols::Observations;
use serde::{Deserialize, Serialize};

use crate::connection::{Account, Connection, SCRATCH_BYTES, Stopwatch, milliseconds, tcp_socket};
use crate::control::{self, Control, Poller};
use crate::exchange::Exchange;
use crate::stack::{Role, Settings};
use crate::wire::Wire;

const LISTENER: u64 = 0;
const BACKLOG: i32 = 4096;

#[derive(Deserialize)]
struct Order {
    id: u64,
    client: SocketAddr,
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
    closes: bool,
    error: Option<anyhow::Error>,
}

pub fn run(settings: &Settings, mut control: Control) -> Result<()> {
    let stack = settings.stack(Role::Server)?;
    let listener = tcp_socket()?;
    listener.bind(&SocketAddr::from((Ipv4Addr::UNSPECIFIED, settings.port)).into())?;
    listener.listen(BACKLOG)?;
    let poller = Poller::ready()?;
    poller.watch(&listener, LISTENER)?;
    let started = Instant::now();
    let mut lanes = HashMap::<u64, Served>::new();
    let mut scratch = vec![0; SCRATCH_BYTES];
    while let Some(wakeup) = poller.wait(&mut control, None)? {
        for token in wakeup.sockets {
            if let Some(served) = lanes.get_mut(&token) {
                served.step(Stopwatch::start(), wakeup.at, &mut scratch);
                continue;
            }
            loop {
                let work = Stopwatch::start();
                let (socket, client) =
                    match listener.accept4(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC) {
                        Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                        other => other.context("accepting a connection")?,
                    };
                let client = client.as_socket().context("a client without an address")?;
                poller.watch(&socket, lane_of(client))?;
                let session = stack.session(
                    Wire::new(Some(socket), settings.flush),
                    false,
                    Observations::default(),
                )?;
                let exchange = Exchange::new(session, Role::Server, settings.response_bytes);
                let mut served = Served {
                    connection: Connection::new(exchange, started),
                    client,
                    closes: settings.awaits_close(),
                    error: None,
                };
                served.step(work, wakeup.at, &mut scratch);
                // A lane carries one exchange at a time, so whatever this replaces was abandoned.
                lanes.insert(lane_of(client), served);
            }
        }
        while let Some(Order { id, client }) = control.next()? {
            let report =
                match lanes.remove(&lane_of(client)).filter(|served| served.client == client) {
                    Some(served) => served.report(id)?,
                    None => Report { id, ..Report::default() },
                };
            control::reply(&report)?;
        }
    }
    Ok(())
}

fn lane_of(client: SocketAddr) -> u64 {
    match client {
        SocketAddr::V4(client) => client.ip().to_bits().into(),
        SocketAddr::V6(client) => client.ip().to_bits() as u64,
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

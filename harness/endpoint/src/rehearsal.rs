//! One exchange in memory: proves that a configuration works, and gives its sizes and its cost.

use anyhow::{Context, Result, ensure};
use pqshake_crypto::clock::cpu_time;
use serde::Serialize;

use crate::connection::milliseconds;
use crate::exchange::Exchange;
use crate::stack::{Role, Settings};
use crate::wire::Wire;

#[derive(Serialize)]
pub struct Rehearsal {
    /// The writes of each flight that the client's handshake waits for, the client's first.
    flights: Vec<Vec<usize>>,
    /// Both ends, the response included.
    total_bytes: usize,
    public_key_bytes: usize,
    chain_bytes: usize,
    cpu_ms: f64,
}

pub fn run(settings: &Settings) -> Result<Rehearsal> {
    let (client_stack, server_stack) =
        (settings.stack(Role::Client)?, settings.stack(Role::Server)?);
    let wire = || Wire::new(None, settings.flush);
    let mut client =
        Exchange::new(client_stack.session(wire())?, Role::Client, settings.response_bytes);
    let mut server =
        Exchange::new(server_stack.session(wire())?, Role::Server, settings.response_bytes);
    let mut flights = Vec::new();
    let start = cpu_time();
    while client.milestones.finished.is_none() {
        let up = turn(&mut client, &mut server).context("the client failed")?;
        let down = turn(&mut server, &mut client).context("the server failed")?;
        if client.milestones.handshake.is_none() {
            ensure!(!down.is_empty(), "the handshake stalled");
            flights.extend([up, down]);
        }
    }
    Ok(Rehearsal {
        cpu_ms: milliseconds(cpu_time() - start),
        flights,
        chain_bytes: client_stack.chain_bytes(),
        total_bytes: client.session.wire().written() + server.session.wire().written(),
        public_key_bytes: client_stack.public_key_bytes(client.session.as_ref())?,
    })
}

fn turn(speaker: &mut Exchange, listener: &mut Exchange) -> Result<Vec<usize>> {
    let earlier = speaker.session.wire().writes.len();
    speaker.advance()?;
    speaker.session.wire().deliver_to(listener.session.wire());
    Ok(speaker.session.wire().writes[earlier..].to_vec())
}

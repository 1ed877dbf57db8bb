//! An exchange in memory: proves that a configuration works, and gives its sizes and its cost.

use anyhow::{Context, Result, ensure};
use openssl::base64::encode_block;
use pqshake_crypto::clock::cpu_time;
use pqshake_protocols::{Observations, anatomy};
use serde::Serialize;

use crate::connection::milliseconds;
use crate::exchange::Exchange;
use crate::stack::{Role, Settings, Stack};
use crate::wire::Wire;

/// The first exchange is cold, and some signatures retry, so one time says little of a short one.
const LONGEST_REPEATED_MS: f64 = 25.0;
const REPEATS: usize = 5;

#[derive(Default, Serialize)]
pub struct Rehearsal {
    /// The writes of each flight of the handshake, the client's first.
    flights: Vec<Vec<usize>>,
    /// For each write, the share of its turn's work that came before it.
    shares: Vec<Vec<f64>>,
    /// How many of them are over when the client may send its request.
    awaited_flights: usize,
    messages: Vec<Message>,
    /// Both ends, the response included.
    total_bytes: usize,
    /// The certificates that the server would send, before any compression.
    certificate_bytes: Vec<usize>,
    cpu_ms: f64,
    /// The median of the repeats, if there are any.
    usual_cpu_ms: f64,
    /// With a key log, also all that each end wrote, in base64.
    key_log: Option<String>,
    streams: Option<[String; 2]>,
}

#[derive(Serialize)]
struct Message {
    flight: usize,
    message: &'static str,
    bytes: usize,
    public_key_bytes: usize,
}

pub fn run(settings: &Settings) -> Result<Rehearsal> {
    let stacks = [settings.stack(Role::Client)?, settings.stack(Role::Server)?];
    let Some(tls) = settings.tls() else { return repeated(settings, &stacks) };
    if tls.uses_ticket() {
        exchange(settings, &stacks, true).context("fetching a ticket")?;
    }
    let certificate_bytes = tls.server()?.sent().iter().map(|sent| sent.encode().len()).collect();
    Ok(Rehearsal { certificate_bytes, ..repeated(settings, &stacks)? })
}

fn repeated(settings: &Settings, stacks: &[Box<dyn Stack>; 2]) -> Result<Rehearsal> {
    let first = exchange(settings, stacks, false)?;
    let mut times = [first.cpu_ms; REPEATS];
    if first.cpu_ms < LONGEST_REPEATED_MS {
        for time in &mut times {
            *time = exchange(settings, stacks, false)?.cpu_ms;
        }
    }
    times.sort_by(f64::total_cmp);
    Ok(Rehearsal { usual_cpu_ms: times[REPEATS / 2], ..first })
}

pub fn exchange(
    settings: &Settings,
    stacks: &[Box<dyn Stack>; 2],
    is_first: bool,
) -> Result<Rehearsal> {
    let open = |stack: &dyn Stack, role| {
        let observed = Observations { messages: Some(Vec::new()), ..settings.observations() };
        let session = stack.session(Wire::new(None, settings.flush), is_first, observed)?;
        anyhow::Ok(Exchange::new(session, role, settings.response_bytes))
    };
    let (mut client, mut server) =
        (open(&*stacks[0], Role::Client)?, open(&*stacks[1], Role::Server)?);
    let (mut rehearsal, mut streams) = (Rehearsal::default(), [Vec::new(), Vec::new()]);
    let start = cpu_time();
    while client.milestones.finished.is_none() || server.milestones.finished.is_none() {
        let up = turn(&mut client, &mut server).context("the client failed")?;
        let down = turn(&mut server, &mut client).context("the server failed")?;
        rehearsal.awaited_flights += 2 * usize::from(client.milestones.handshake.is_none());
        ensure!(
            !up.is_empty()
                || !down.is_empty()
                || client.milestones.finished.and(server.milestones.finished).is_some(),
            "the handshake stalled"
        );
        rehearsal.total_bytes += up.len() + down.len();
        if settings.logs_keys {
            streams.iter_mut().zip([up, down]).for_each(|(stream, bytes)| stream.extend(bytes));
        }
    }
    rehearsal.cpu_ms = milliseconds(cpu_time() - start);
    for index in 0..client.turns.len() {
        let turns = [&client, &server].into_iter().filter_map(|end| end.turns.get(index));
        for turn in turns.filter(|turn| !turn.writes.is_empty()) {
            rehearsal.flights.push(turn.writes.clone());
            rehearsal.shares.push(turn.shares.clone());
        }
    }
    let mut messages = Ok(Vec::new());
    client.session.observe(&mut |observed| {
        messages = dissect(observed, settings);
        rehearsal.key_log.clone_from(&observed.key_log);
    });
    rehearsal.streams = settings.logs_keys.then(|| streams.map(|stream| encode_block(&stream)));
    Ok(Rehearsal { messages: messages?, ..rehearsal })
}

fn turn(speaker: &mut Exchange, listener: &mut Exchange) -> Result<Vec<u8>> {
    speaker.advance()?;
    Ok(speaker.session.wire().deliver_to(listener.session.wire()))
}

/// The client has seen every message.
fn dissect(client: &Observations, settings: &Settings) -> Result<Vec<Message>> {
    let (mut dissected, mut flight) = (Vec::new(), 0);
    for seen in client.messages.iter().flatten() {
        // The client's flights are the odd ones.
        flight += usize::from(seen.is_sent != (flight % 2 == 1));
        let public_key_bytes =
            anatomy::public_key_bytes(&seen.bytes, settings.tls().context("not TLS")?)?;
        dissected.push(Message {
            flight,
            message: anatomy::name(&seen.bytes),
            bytes: seen.bytes.len(),
            public_key_bytes,
        });
    }
    Ok(dissected)
}

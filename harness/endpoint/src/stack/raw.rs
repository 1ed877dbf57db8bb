//! The floor under every handshake: its bytes, with no cryptography.

use std::io::{self, Read, Write};

use anyhow::Result;
use pqshake_protocols::Observations;
use serde::Deserialize;

use super::{Progress, Role, Session, Stack};
use crate::exchange::read_some;
use crate::wire::Wire;

#[derive(Clone, Copy, Deserialize)]
pub struct Flights {
    up: usize,
    down: usize,
}

pub struct RawStack {
    pub flights: Flights,
    pub role: Role,
}

struct RawSession {
    wire: Wire,
    speaks_first: bool,
    flight: Vec<u8>,
    awaited: usize,
}

impl Stack for RawStack {
    fn session(&self, wire: Wire, _: bool, _: Observations) -> Result<Box<dyn Session>> {
        let Flights { up, down } = self.flights;
        let speaks_first = self.role == Role::Client;
        let (own, awaited) = if speaks_first { (up, down) } else { (down, up) };
        // As in a hello, they tell one connection from another.
        let mut flight = pqshake_crypto::random_bytes(own.min(32))?;
        flight.resize(own, 0);
        Ok(Box::new(RawSession { wire, speaks_first, flight, awaited }))
    }
}

impl Session for RawSession {
    fn handshake(&mut self) -> Result<Progress> {
        if self.speaks_first {
            self.wire.write_all(&std::mem::take(&mut self.flight))?;
        }
        let mut chunk = [0; 4096];
        while self.awaited > 0 {
            match read_some(&mut self.wire, &mut chunk[..self.awaited.min(4096)])? {
                Some(length) => self.awaited -= length,
                None => return Ok(Progress::Shaking),
            }
        }
        self.wire.write_all(&std::mem::take(&mut self.flight))?;
        Ok(Progress::Complete)
    }

    fn wire(&mut self) -> &mut Wire {
        &mut self.wire
    }
}

impl Read for RawSession {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.wire.read(into)
    }
}

impl Write for RawSession {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.wire.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.wire.flush()
    }
}

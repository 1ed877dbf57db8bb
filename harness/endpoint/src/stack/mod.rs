//! What a handshake implementation must offer to be timed.

mod libssl;
mod raw;
mod tls;

use std::io::{Read, Write};
use std::time::Instant;

use anyhow::Result;
use serde::Deserialize;

use crate::wire::{Flush, Wire};

#[derive(Deserialize)]
pub struct Settings {
    pub protocol: Protocol,
    pub flush: Flush,
    pub response_bytes: usize,
    #[serde(default)]
    pub port: u16,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    Raw(raw::Flights),
    Tls13(Box<tls::Tls>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Client,
    Server,
}

/// Keys and configuration, loaded before any clock starts.
pub trait Stack {
    fn session(&self, wire: Wire) -> Result<Box<dyn Session>>;

    /// Keys, ciphertexts and signatures that a finished session sent and received.
    fn public_key_bytes(&self, _session: &dyn Session) -> Result<usize> {
        Ok(0)
    }

    /// The certificates that the server sends, before any compression.
    fn chain_bytes(&self) -> usize {
        0
    }
}

/// One end of one connection. Once it has shaken hands it reads and writes application data.
pub trait Session: Read + Write {
    /// Goes as far as the bytes at hand allow; true once the handshake is complete.
    fn handshake(&mut self) -> Result<bool>;

    fn wire(&mut self) -> &mut Wire;

    /// Fails unless the handshake was the one that the cell names.
    fn assert_negotiated(&self) -> Result<()> {
        Ok(())
    }

    fn peer_authenticated_at(&self) -> Option<Instant> {
        None
    }

    fn messages(&self) -> &[Message] {
        &[]
    }
}

/// A handshake message, sent or received.
pub struct Message {
    pub kind: u8,
    pub bytes: usize,
}

impl Settings {
    pub fn stack(&self, role: Role) -> Result<Box<dyn Stack>> {
        Ok(match &self.protocol {
            Protocol::Raw(flights) => Box::new(raw::RawStack { flights: *flights, role }),
            Protocol::Tls13(settings) => Box::new(libssl::Libssl::new(settings, role)?),
        })
    }
}

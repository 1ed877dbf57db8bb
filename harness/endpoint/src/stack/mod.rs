//! What a handshake implementation must offer to be timed.

mod lab;
mod libssl;
mod raw;

use std::io::{Read, Write};

use anyhow::Result;
pub use libssl::names;
use pqshake_protocols::Observations;
use pqshake_protocols::settings::{Resumption, Tls};
pub use pqshake_protocols::{Progress, Role};
use serde::Deserialize;

use crate::server::Listening;
use crate::wire::{Flush, Wire};

#[derive(Deserialize)]
pub struct Settings {
    pub stack: Choice,
    pub flush: Flush,
    pub response_bytes: usize,
    #[serde(default)]
    pub port: u16,
    #[serde(default)]
    pub logs_keys: bool,
    #[serde(default)]
    pub listening: Listening,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    Raw(raw::Flights),
    Openssl(Box<Tls>),
    Lab(Box<Tls>),
}

/// Keys and configuration, loaded before any clock starts.
pub trait Stack {
    /// Where a cell resumes, the client's first handshake is a full one that fetches the ticket.
    fn session(
        &self,
        wire: Wire,
        is_first: bool,
        observed: Observations,
    ) -> Result<Box<dyn Session>>;
}

/// One end of one connection. It reads and writes application data once its handshake allows.
pub trait Session: Read + Write {
    /// Goes as far as the bytes at hand allow.
    fn handshake(&mut self) -> Result<Progress>;

    fn wire(&mut self) -> &mut Wire;

    /// Fails unless the complete handshake was the one that the cell names.
    fn assert_negotiated(&self) -> Result<()> {
        Ok(())
    }

    fn observe(&self, _read: &mut dyn FnMut(&Observations)) {}
}

impl Settings {
    pub fn stack(&self, role: Role) -> Result<Box<dyn Stack>> {
        Ok(match &self.stack {
            Choice::Raw(flights) => Box::new(raw::RawStack { flights: *flights, role }),
            Choice::Openssl(settings) => {
                Box::new(libssl::Libssl::new(settings, role, self.logs_keys)?)
            }
            Choice::Lab(settings) => Box::new(lab::Lab::new(settings, role)?),
        })
    }

    pub fn tls(&self) -> Option<&Tls> {
        match &self.stack {
            Choice::Raw(_) => None,
            Choice::Openssl(settings) | Choice::Lab(settings) => Some(settings),
        }
    }

    /// In 0-RTT the response overtakes the end of the server's handshake. The server then says by a
    /// FIN that it is done, so that its account is whole.
    pub fn awaits_close(&self) -> bool {
        self.tls().is_some_and(|tls| tls.resumption == Resumption::ZeroRtt)
    }

    pub fn observations(&self) -> Observations {
        Observations { key_log: self.logs_keys.then(String::new), ..Observations::default() }
    }
}

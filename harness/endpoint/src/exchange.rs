//! One end of a whole exchange: the handshake, an HTTP request, and its response.

use std::io::{ErrorKind, Read, Write};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use crate::stack::{Role, Session};

const REQUEST: &[u8] = b"GET / HTTP/1.1\r\nHost: server.test\r\n\r\n";
const END_OF_HEAD: &[u8] = b"\r\n\r\n";
/// The most that a TLS record holds.
const RECORD_BYTES: usize = 16384;

#[derive(Default)]
pub struct Milestones {
    /// The first bytes from the peer were taken up.
    pub heard: Option<Instant>,
    pub peer_authenticated: Option<Instant>,
    pub handshake: Option<Instant>,
    pub first_byte: Option<Instant>,
    pub finished: Option<Instant>,
}

pub struct Exchange {
    pub session: Box<dyn Session>,
    pub milestones: Milestones,
    role: Role,
    body_bytes: usize,
    state: State,
    handshake_bytes: Option<usize>,
}

enum State {
    Handshake,
    ReadHead(Vec<u8>),
    ReadBody { left: usize },
    WriteResponse { head: Vec<u8>, left: usize },
    Finished,
}

impl Exchange {
    pub fn new(session: Box<dyn Session>, role: Role, body_bytes: usize) -> Self {
        Self {
            session,
            milestones: Milestones::default(),
            role,
            body_bytes,
            state: State::Handshake,
            handshake_bytes: None,
        }
    }

    /// Goes as far as the bytes at hand allow; true once this end has nothing more to do.
    pub fn advance(&mut self) -> Result<bool> {
        if self.session.wire().has_input() {
            self.milestones.heard.get_or_insert_with(Instant::now);
        }
        self.session.wire().flush()?;
        let outcome = self.proceed();
        // Also after a failure, whose alert the peer is waiting for.
        let flushed = self.session.wire().flush();
        outcome?;
        flushed?;
        Ok(matches!(self.state, State::Finished))
    }

    pub fn handshake_bytes(&mut self) -> usize {
        self.handshake_bytes.unwrap_or_else(|| self.session.wire().written())
    }

    fn proceed(&mut self) -> Result<()> {
        let mut chunk = [0; RECORD_BYTES];
        loop {
            match &mut self.state {
                State::Handshake => {
                    if !self.session.handshake()? {
                        return Ok(());
                    }
                    self.conclude_handshake()?;
                }
                State::ReadHead(received) => {
                    let Some(length) = read_some(&mut self.session, &mut chunk)? else {
                        return Ok(());
                    };
                    self.milestones.first_byte.get_or_insert_with(Instant::now);
                    received.extend(&chunk[..length]);
                    if let Some(end) =
                        received.windows(END_OF_HEAD.len()).position(|bytes| bytes == END_OF_HEAD)
                    {
                        let received = std::mem::take(received);
                        self.state = self.after_head(
                            &received[..end],
                            received.len() - end - END_OF_HEAD.len(),
                        )?;
                    }
                }
                State::ReadBody { left: 0 } => self.state = State::Finished,
                State::ReadBody { left } => {
                    let Some(length) = read_some(&mut self.session, &mut chunk)? else {
                        return Ok(());
                    };
                    *left = left.checked_sub(length).context("the response is too long")?;
                }
                State::WriteResponse { left: 0, head } if head.is_empty() => {
                    self.state = State::Finished
                }
                State::WriteResponse { head, left } => {
                    if self.session.wire().is_backlogged() {
                        return Ok(());
                    }
                    let mut record = std::mem::take(head);
                    let body = (*left).min(RECORD_BYTES - record.len());
                    record.resize(record.len() + body, b'.');
                    *left -= body;
                    self.session.write_all(&record)?;
                    self.session.flush()?;
                }
                State::Finished => {
                    self.milestones.finished.get_or_insert_with(Instant::now);
                    return Ok(());
                }
            }
        }
    }

    fn conclude_handshake(&mut self) -> Result<()> {
        self.session.wire().flush()?;
        let now = Instant::now();
        // First the proof: the time of some other handshake must not be kept.
        self.session.assert_negotiated()?;
        self.milestones.handshake = Some(now);
        self.milestones.peer_authenticated = self.session.peer_authenticated_at();
        self.handshake_bytes = Some(self.session.wire().written());
        if self.role == Role::Client {
            self.session.write_all(REQUEST)?;
        }
        self.state = State::ReadHead(Vec::new());
        Ok(())
    }

    fn after_head(&self, head: &[u8], body_received: usize) -> Result<State> {
        if self.role == Role::Server {
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", self.body_bytes);
            return Ok(State::WriteResponse { head: head.into_bytes(), left: self.body_bytes });
        }
        ensure!(head.starts_with(b"HTTP/1.1 200 "), "the response is not a success");
        Ok(State::ReadBody {
            left: self.body_bytes.checked_sub(body_received).context("the response is too long")?,
        })
    }
}

/// Nothing if no byte has arrived yet.
pub fn read_some(from: &mut impl Read, into: &mut [u8]) -> Result<Option<usize>> {
    match from.read(into) {
        Ok(0) => bail!("the peer closed the connection"),
        Ok(length) => Ok(Some(length)),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        Err(error) => Err(error.into()),
    }
}

//! What a flow sees of its connection: messages, the transcript, and the keys in use.

use std::cell::RefCell;
use std::fmt::Write;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;
use std::time::{Duration, Instant};

use pqshake_crypto::clock::cpu_time;
use ring::digest;

use crate::Role;
use crate::code_points::kind;
use crate::codec::vector;
use crate::failure::{Alert, OrAlert, Result};
use crate::messages::{Body, Finished};
use crate::records::{Incoming, Outgoing};
use crate::secrets::{Pair, Secret, Suite, Transcript};

/// libssl's write buffer. A flight that has outgrown it leaves before the signing starts.
const EAGER_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Progress {
    #[default]
    Shaking,
    /// Application data may go, though the handshake has not ended.
    MayExchange,
    Complete,
}

/// Which of its paths a handshake took.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    pub retried: bool,
    pub used_held_leaf: bool,
    pub resumed: bool,
    pub early_data: bool,
}

/// CPU time in public-key operations, the chain's verification aside.
#[derive(Clone, Copy, Default)]
pub struct Costs {
    pub keygen: Duration,
    /// Diffie-Hellman, encapsulation and decapsulation, with ephemeral and with static keys.
    pub derive: Duration,
    /// CertificateVerify, and delegated credentials.
    pub proof: Duration,
}

pub struct Message {
    pub is_sent: bool,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Observations {
    pub progress: Progress,
    pub peer_authenticated_at: Option<Instant>,
    pub outcome: Outcome,
    /// libssl cannot tell them.
    pub costs: Option<Costs>,
    /// These two are kept only if they start as `Some`.
    pub messages: Option<Vec<Message>>,
    pub key_log: Option<String>,
}

/// What a flow shares with the `Connection` that drives it.
#[derive(Default)]
pub struct State {
    pub incoming: Incoming,
    pub outgoing: Outgoing,
    pub observed: Observations,
    /// The flow has stopped only to let its bytes leave.
    pub is_yielding: bool,
    #[cfg(test)]
    pub meddler: crate::tests::Meddler,
}

pub struct Channel {
    pub role: Role,
    pub client_random: Vec<u8>,
    state: Rc<RefCell<State>>,
    transcript: digest::Context,
    peeked: Option<Vec<u8>>,
}

impl Channel {
    pub fn new(role: Role, suite: &Suite, state: Rc<RefCell<State>>) -> Self {
        state.borrow_mut().outgoing.is_opening = role == Role::Client;
        let transcript = digest::Context::new(suite.hash());
        Self { role, client_random: Vec::new(), state, transcript, peeked: None }
    }

    pub fn send(&mut self, message: &impl Body) {
        let sent = self.send_aside(message);
        self.add_to_transcript(&sent);
    }

    /// Leaves it to the caller whether it counts in the transcript.
    pub fn send_aside(&mut self, message: &impl Body) -> Vec<u8> {
        let (mut state, encoded) = (self.state.borrow_mut(), message.encode());
        #[cfg(test)]
        let encoded = state.meddler.replace(encoded);
        state.observed.keep(true, &encoded);
        let on_the_wire = &encoded;
        #[cfg(test)]
        let on_the_wire = &state.meddler.tamper(on_the_wire);
        state.outgoing.queue(on_the_wire);
        encoded
    }

    pub async fn receive<M: Body>(&mut self) -> Result<M> {
        let message = self.peek().await?;
        self.transcript.update(&self.peeked.take().unwrap_or_default());
        Ok(message)
    }

    /// The next message, which stays the next.
    pub async fn peek<M: Body>(&mut self) -> Result<M> {
        M::decode(self.peek_bytes().await?)
    }

    pub async fn peek_bytes(&mut self) -> Result<&[u8]> {
        if self.peeked.is_none() {
            let next = || self.state.borrow_mut().incoming.next_message().transpose();
            let message = poll_fn(|_| next().map_or(Poll::Pending, Poll::Ready)).await?;
            self.state.borrow_mut().observed.keep(false, &message);
            self.peeked = Some(message);
        }
        Ok(self.peeked.as_deref().unwrap_or_default())
    }

    pub fn send_finished(&mut self, keys: &Pair) {
        self.send(&Finished(keys.of(self.role).mac(self.transcript())));
    }

    /// In every flow, this is the explicit proof of the peer.
    pub async fn receive_finished(&mut self, keys: &Pair) -> Result<()> {
        let transcript = self.transcript();
        let Finished(mac) = self.receive().await?;
        require!(
            keys.of(self.role.peer()).vouches_for(transcript, &mac),
            DecryptError,
            "Finished does not verify"
        );
        self.observe(|observed| observed.peer_authenticated_at = Some(Instant::now()));
        Ok(())
    }

    /// Call it before slow work, so that the peer can start on a large chain meanwhile.
    pub async fn let_large_flight_leave(&mut self) {
        let mut should_yield = self.state.borrow().outgoing.waiting_bytes() > EAGER_BYTES;
        poll_fn(|_| {
            let is_yielding = std::mem::take(&mut should_yield);
            self.state.borrow_mut().is_yielding = is_yielding;
            if is_yielding { Poll::Pending } else { Poll::Ready(()) }
        })
        .await
    }

    pub fn transcript(&self) -> Transcript {
        self.transcript_with(&[])
    }

    pub fn transcript_with(&self, more: &[u8]) -> Transcript {
        let mut transcript = self.transcript.clone();
        transcript.update(more);
        transcript.finish()
    }

    pub fn add_to_transcript(&mut self, message: &[u8]) {
        self.transcript.update(message);
    }

    /// Before a HelloRetryRequest, the first hello gives way to its hash (RFC 8446, 4.4.1).
    pub fn restart_transcript(&mut self) {
        let first_hello = self.transcript();
        self.transcript = digest::Context::new(self.transcript.algorithm());
        self.transcript
            .update(&[&[kind::MESSAGE_HASH], &vector(3, first_hello.as_ref())[..]].concat());
        self.observe(|observed| observed.outcome.retried = true);
    }

    pub fn use_keys(&mut self, traffic: &Pair) -> Result<()> {
        self.write_with(traffic.of(self.role));
        self.read_with(traffic.of(self.role.peer()))
    }

    pub fn write_with(&mut self, secret: &Secret) {
        self.log_traffic(secret);
        self.state.borrow_mut().outgoing.set_key(secret);
    }

    pub fn read_with(&mut self, secret: &Secret) -> Result<()> {
        self.log_traffic(secret);
        self.peeked
            .is_none()
            .then_some(())
            .or_alert(Alert::InternalError, "a message is unread")?;
        self.state.borrow_mut().incoming.set_key(secret)
    }

    pub fn imitate_tls12(&mut self) {
        self.state.borrow_mut().outgoing.owes_change_cipher_spec = true;
    }

    pub fn skip_records(&mut self, count: usize) {
        self.state.borrow_mut().incoming.records_to_skip = count;
    }

    pub fn reach(&mut self, progress: Progress) {
        self.observe(|observed| observed.progress = progress);
    }

    pub fn observe(&self, note: impl FnOnce(&mut Observations)) {
        note(&mut self.state.borrow_mut().observed);
    }

    pub fn timed<T>(
        &self,
        account: fn(&mut Costs) -> &mut Duration,
        work: impl FnOnce() -> T,
    ) -> T {
        let start = cpu_time();
        let result = work();
        self.observe(|observed| {
            *account(observed.costs.get_or_insert_default()) += cpu_time() - start
        });
        result
    }

    /// An input of the key schedule. It is a comment to other readers of the log.
    pub fn log_input(&self, name: &str, secret: &[u8]) {
        self.log(["# ", name], secret);
    }

    /// By SSLKEYLOGFILE's names, and for KEMTLS by the like.
    fn log_traffic(&self, secret: &Secret) {
        let side = if secret.label.starts_with("s ") { "SERVER_" } else { "CLIENT_" };
        let name = match &secret.label[2..] {
            "hs traffic" => "HANDSHAKE_TRAFFIC_SECRET",
            "ahs traffic" => "AUTHENTICATED_HANDSHAKE_TRAFFIC_SECRET",
            "ap traffic" => "TRAFFIC_SECRET_0",
            _ => "EARLY_TRAFFIC_SECRET",
        };
        self.log([side, name], &secret.bytes);
    }

    fn log(&self, name: [&str; 2], secret: &[u8]) {
        let Some(log) = &mut self.state.borrow_mut().observed.key_log else { return };
        log.extend(name);
        for field in [&self.client_random, secret] {
            log.push(' ');
            field.iter().try_for_each(|byte| write!(log, "{byte:02x}")).expect("it is a string");
        }
        log.push('\n');
    }
}

impl Observations {
    pub fn keep(&mut self, is_sent: bool, message: &[u8]) {
        if let Some(messages) = &mut self.messages {
            messages.push(Message { is_sent, bytes: message.to_vec() });
        }
    }
}

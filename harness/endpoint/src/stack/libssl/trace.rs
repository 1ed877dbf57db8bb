//! The handshake messages of a connection, as libssl reports them.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;
use std::time::Instant;

use foreign_types::ForeignTypeRef;
use openssl::ex_data::Index;
use openssl::ssl::{Ssl, SslRef};
use openssl_sys::SSL;

use crate::stack::Message;

/// RFC 8446, 4 and 5.1.
pub const CLIENT_HELLO: u8 = 1;
const CERTIFICATE_VERIFY: u8 = 15;
const FINISHED: u8 = 20;
pub const COMPRESSED_CERTIFICATE: u8 = 25;
const HANDSHAKE_RECORD: c_int = 22;

static SLOT: LazyLock<Index<Ssl, Trace>> =
    LazyLock::new(|| Ssl::new_ex_index().expect("libssl has room for one index"));

type Callback = unsafe extern "C" fn(c_int, c_int, c_int, *const u8, usize, *mut SSL, *mut c_void);

unsafe extern "C" {
    fn SSL_set_msg_callback(ssl: *mut SSL, callback: Callback);
}

#[derive(Default)]
pub struct Trace {
    pub messages: Vec<Message>,
    pub peer_authenticated_at: Option<Instant>,
    has_peers_finished: bool,
}

impl Trace {
    pub fn attach(ssl: &mut SslRef) {
        ssl.set_ex_data(*SLOT, Self::default());
        // SAFETY: `observe` has the signature that libssl calls.
        unsafe { SSL_set_msg_callback(ssl.as_ptr(), observe) };
    }

    pub fn of(ssl: &SslRef) -> &Self {
        ssl.ex_data(*SLOT).expect("every session attaches one")
    }
}

pub fn count(messages: &[Message], kind: u8) -> usize {
    messages.iter().filter(|message| message.kind == kind).count()
}

pub fn signature_bytes(messages: &[Message]) -> usize {
    let framing = 8;
    messages
        .iter()
        .filter(|message| message.kind == CERTIFICATE_VERIFY)
        .map(|message| message.bytes - framing)
        .sum()
}

unsafe extern "C" fn observe(
    is_sent: c_int,
    _version: c_int,
    record: c_int,
    message: *const u8,
    bytes: usize,
    ssl: *mut SSL,
    _: *mut c_void,
) {
    // SAFETY: libssl passes the connection that it is working on.
    let Some(trace) = unsafe { SslRef::from_ptr_mut(ssl) }.ex_data_mut(*SLOT) else { return };
    // A message is reported before it is checked, so the proof is the first write that follows it.
    if is_sent == 1 && trace.has_peers_finished {
        trace.peer_authenticated_at.get_or_insert_with(Instant::now);
    }
    if record == HANDSHAKE_RECORD && bytes > 0 {
        // SAFETY: `message` has `bytes` bytes.
        let kind = unsafe { *message };
        trace.has_peers_finished |= is_sent == 0 && kind == FINISHED;
        trace.messages.push(Message { kind, bytes });
    }
}

//! One libssl connection, and the proof of what it negotiated.

use std::ffi::{CStr, c_char};
use std::io::{self, Read, Write};
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use foreign_types::ForeignTypeRef;
use openssl::ssl::{ErrorCode, Ssl, SslStream};
use openssl_sys::{X509_V_ERR_UNSPECIFIED, X509_V_OK};

use super::trace::{self, Trace};
use crate::stack::tls::Identity;
use crate::stack::{Message, Session};
use crate::wire::Wire;

const SSL_CTRL_GET_PEER_SIGNATURE_NAME: i32 = 141;

unsafe extern "C" {
    fn SSL_get0_group_name(ssl: *mut openssl_sys::SSL) -> *const c_char;
}

pub struct Expected {
    pub group: String,
    pub cipher: String,
    pub hellos: usize,
    pub is_compressed: bool,
    pub peer: Option<Peer>,
}

pub struct Peer {
    scheme: String,
    /// With the one that is trusted.
    chain_length: usize,
}

impl From<&Identity> for Peer {
    fn from(identity: &Identity) -> Self {
        let [scheme, _] = identity.spec.leaf().tls_schemes();
        Self { scheme, chain_length: identity.sent().len() + 1 }
    }
}

pub struct SslSession {
    stream: SslStream<Wire>,
    expected: Rc<Expected>,
}

impl SslSession {
    pub fn new(mut ssl: Ssl, wire: Wire, expected: Rc<Expected>) -> Result<Self> {
        Trace::attach(&mut ssl);
        Ok(Self { stream: SslStream::new(ssl, wire)?, expected })
    }
}

impl Session for SslSession {
    fn handshake(&mut self) -> Result<bool> {
        let outcome = self.stream.do_handshake();
        let verdict = self.stream.ssl().verify_result();
        match outcome {
            Ok(()) => Ok(true),
            Err(error) if error.code() == ErrorCode::WANT_READ => Ok(false),
            // Our own checks leave their reasons in the error.
            Err(_) if ![X509_V_OK, X509_V_ERR_UNSPECIFIED].contains(&verdict.as_raw()) => {
                Err(verdict).context("the chain does not verify")
            }
            Err(error) => Err(error.into()),
        }
    }

    fn wire(&mut self) -> &mut Wire {
        self.stream.get_mut()
    }

    fn assert_negotiated(&self) -> Result<()> {
        let (ssl, expected) = (self.stream.ssl(), &self.expected);
        // SAFETY: both names are null or strings that live as long as the connection.
        let [group, scheme] = unsafe {
            let mut scheme: *const c_char = std::ptr::null();
            openssl_sys::SSL_ctrl(
                ssl.as_ptr(),
                SSL_CTRL_GET_PEER_SIGNATURE_NAME,
                0,
                (&raw mut scheme).cast(),
            );
            [SSL_get0_group_name(ssl.as_ptr()), scheme]
                .map(|name| if name.is_null() { c"none" } else { CStr::from_ptr(name) })
        };
        same("group", group.to_str()?, &expected.group)?;
        same(
            "cipher suite",
            ssl.current_cipher().map_or("none", |cipher| cipher.name()),
            &expected.cipher,
        )?;
        ensure!(!ssl.session_reused(), "the session was resumed");
        let hellos = trace::count(self.messages(), trace::CLIENT_HELLO);
        ensure!(hellos == expected.hellos, "{hellos} ClientHellos, not {}", expected.hellos);
        let is_compressed = trace::count(self.messages(), trace::COMPRESSED_CERTIFICATE) > 0;
        ensure!(is_compressed == expected.is_compressed, "compression was not as asked for");
        let Some(peer) = &expected.peer else { return Ok(()) };
        same("signature scheme", scheme.to_str()?, &peer.scheme)?;
        let (verified, length) =
            (ssl.verified_chain().map_or(0, |all| all.len()), peer.chain_length);
        ensure!(verified == length, "verified {verified} certificates, not {length}");
        Ok(())
    }

    fn peer_authenticated_at(&self) -> Option<Instant> {
        Trace::of(self.stream.ssl()).peer_authenticated_at
    }

    fn messages(&self) -> &[Message] {
        &Trace::of(self.stream.ssl()).messages
    }
}

fn same(what: &str, found: &str, expected: &str) -> Result<()> {
    ensure!(found.eq_ignore_ascii_case(expected), "negotiated the {what} {found}, not {expected}");
    Ok(())
}

impl Read for SslSession {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.stream.read(into)
    }
}

impl Write for SslSession {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

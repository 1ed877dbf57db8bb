//! One libssl connection, and the proof of what it negotiated.

use std::collections::VecDeque;
use std::ffi::{CStr, c_char, c_int};
use std::io::{self, ErrorKind, Read, Write};
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use foreign_types::ForeignTypeRef;
use openssl::ssl::{self, ErrorCode, Ssl, SslRef, SslStream};
use openssl_sys::{SSL, X509_V_ERR_UNSPECIFIED, X509_V_OK};
use pqshake_crypto::pki::Identity;
use pqshake_protocols::code_points::kind;
use pqshake_protocols::settings::{Compression, Protocol, Resumption, Tls};
use pqshake_protocols::{Observations, Outcome};

use super::{context, trace};
use crate::stack::{Progress, Session};
use crate::wire::Wire;

const SSL_CTRL_GET_PEER_SIGNATURE_NAME: c_int = 141;
const SSL_EARLY_DATA_ACCEPTED: c_int = 2;

unsafe extern "C" {
    fn SSL_get0_group_name(ssl: *mut SSL) -> *const c_char;
    fn SSL_get_early_data_status(ssl: *const SSL) -> c_int;
    fn SSL_set_num_tickets(ssl: *mut SSL, count: usize) -> c_int;
}

pub struct Expected {
    pub settings: Tls,
    group: Option<String>,
    cipher: String,
    /// The peer's signature scheme, and the length of its chain with the one that is trusted.
    peer: Option<(String, usize)>,
}

pub struct LibsslSession {
    stream: SslStream<Wire>,
    expected: Rc<Expected>,
    is_first: bool,
    /// libssl has calls of its own for as long as early data may flow.
    is_early: bool,
    has_spoken_early: bool,
    early_data: VecDeque<u8>,
    progress: Progress,
}

impl Expected {
    pub fn new(settings: &Tls, peer: Option<&Identity>) -> Self {
        let of_peer =
            |peer: &Identity| (peer.spec.leaf().tls_schemes()[0].clone(), peer.sent().len() + 1);
        Self {
            settings: settings.clone(),
            group: settings.kex.as_ref().map(|kex| kex.tls_group()),
            cipher: context::cipher(settings),
            peer: peer.map(of_peer),
        }
    }
}

impl LibsslSession {
    pub fn new(
        ssl: Ssl,
        wire: Wire,
        expected: Rc<Expected>,
        is_first: bool,
        is_early: bool,
    ) -> Result<Self> {
        Ok(Self {
            stream: SslStream::new(ssl, wire)?,
            expected,
            is_first,
            is_early,
            has_spoken_early: false,
            early_data: VecDeque::new(),
            progress: Progress::Shaking,
        })
    }

    fn step(&mut self) -> Result<Progress, ssl::Error> {
        if self.is_early && !self.stream.ssl().is_server() && !self.has_spoken_early {
            // Sends the hello.
            return self.stream.write_early_data(&[]).map(|_| Progress::MayExchange);
        }
        let mut chunk = [0; 512];
        while self.is_early && self.stream.ssl().is_server() {
            match self.stream.read_early_data(&mut chunk)? {
                0 => self.is_early = false,
                length => {
                    self.early_data.extend(&chunk[..length]);
                    self.progress = Progress::MayExchange;
                }
            }
        }
        self.stream.do_handshake()?;
        self.is_early = false;
        trace::of(self.stream.ssl())
            .observed
            .peer_authenticated_at
            .get_or_insert_with(Instant::now);
        Ok(Progress::Complete)
    }

    fn outcome(&self) -> Outcome {
        let ssl = self.stream.ssl();
        Outcome {
            retried: trace::count(ssl, kind::CLIENT_HELLO) > 1,
            used_held_leaf: false,
            resumed: ssl.session_reused(),
            // SAFETY: the connection is alive.
            early_data: unsafe { SSL_get_early_data_status(ssl.as_ptr()) }
                == SSL_EARLY_DATA_ACCEPTED,
        }
    }
}

impl Session for LibsslSession {
    fn handshake(&mut self) -> Result<Progress> {
        let outcome = self.step();
        let ssl = self.stream.ssl();
        if ssl.is_server() && ssl.session_reused() {
            // SAFETY: the connection is alive. Only the first handshake's ticket is wanted.
            unsafe { SSL_set_num_tickets(ssl.as_ptr(), 0) };
        }
        match outcome {
            Ok(progress) => self.progress = progress,
            Err(error) if error.code() == ErrorCode::WANT_READ => {}
            // Our own checks leave their reasons in the error.
            Err(_)
                if ![X509_V_OK, X509_V_ERR_UNSPECIFIED].contains(&ssl.verify_result().as_raw()) =>
            {
                return Err(ssl.verify_result()).context("the chain does not verify");
            }
            Err(error) => return Err(error.into()),
        }
        Ok(self.progress)
    }

    fn wire(&mut self) -> &mut Wire {
        self.stream.get_mut()
    }

    fn assert_negotiated(&self) -> Result<()> {
        let (ssl, Expected { settings, group, cipher, peer }) =
            (self.stream.ssl(), &*self.expected);
        let found = self.outcome();
        // A server cannot know whether a handshake is a client's first.
        let due = settings.expected(if ssl.is_server() { !found.resumed } else { self.is_first });
        ensure!(found == due, "the handshake went as {found:?}, not as {due:?}");
        ensure!(
            ssl.version2() == Some(context::version(settings)),
            "negotiated {}",
            ssl.version_str()
        );
        same("cipher suite", ssl.current_cipher().map_or("none", |cipher| cipher.name()), cipher)?;
        let [group_name, scheme] = names(ssl)?;
        if found.resumed && settings.resumption == Resumption::Psk {
            ensure!(
                !trace::of(ssl).has_server_share,
                "the session was resumed with a key exchange"
            );
        } else if let Some(group) = group {
            ensure!(
                settings.protocol == Protocol::Tls12 || trace::of(ssl).has_server_share,
                "no key exchange"
            );
            same("group", group_name, group)?;
        }

        let compressed = trace::count(ssl, kind::COMPRESSED_CERTIFICATE);
        if found.resumed {
            ensure!(
                compressed + trace::count(ssl, kind::CERTIFICATE) == 0,
                "a certificate was sent"
            );
            return Ok(());
        }
        ensure!(
            (compressed > 0) == (settings.compression == Compression::Zlib),
            "compression was not as asked for"
        );
        let Some((due_scheme, length)) = peer else { return Ok(()) };
        // In RSA key transport the server signs nothing.
        if group.is_some() || ssl.is_server() {
            same("signature scheme", scheme, due_scheme)?;
        }
        let verified = ssl.verified_chain().map_or(0, |all| all.len());
        ensure!(verified == *length, "verified {verified} certificates, not {length}");
        Ok(())
    }

    fn observe(&self, read: &mut dyn FnMut(&Observations)) {
        read(&trace::of(self.stream.ssl()).observed);
    }
}

/// The group, and the peer's signature scheme.
fn names(ssl: &SslRef) -> Result<[&str; 2]> {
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
    Ok([group.to_str()?, scheme.to_str()?])
}

fn same(what: &str, found: &str, expected: &str) -> Result<()> {
    ensure!(found.eq_ignore_ascii_case(expected), "negotiated the {what} {found}, not {expected}");
    Ok(())
}

impl Read for LibsslSession {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match self.progress {
            _ if !self.early_data.is_empty() => self.early_data.read(into),
            Progress::Complete => self.stream.read(into),
            _ => Err(ErrorKind::WouldBlock.into()),
        }
    }
}

impl Write for LibsslSession {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_early {
            return self.stream.write(bytes);
        }
        self.has_spoken_early = true;
        self.stream.write_early_data(bytes).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

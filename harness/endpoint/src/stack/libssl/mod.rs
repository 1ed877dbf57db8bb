//! TLS 1.3 on libssl, set up to negotiate exactly one thing.

mod certificates;
mod session;
mod trace;

use std::ffi::{CString, c_int, c_long};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use openssl::ssl::{
    Ssl, SslContext, SslContextBuilder, SslMethod, SslMode, SslOptions, SslSessionCacheMode,
    SslVersion, StatusType,
};
use pqshake_crypto::provider;

use super::tls::{Compression, Identity, Tls};
use super::{Role, Session, Stack};
use crate::wire::Wire;
use session::{Expected, Peer, SslSession};

/// With zlib built in, compression is on by default.
const NO_SENDING_COMPRESSED: SslOptions = SslOptions::from_bits_retain(1 << 32);
const NO_RECEIVING_COMPRESSED: SslOptions = SslOptions::from_bits_retain(1 << 33);
const SSL_CTRL_SET_MAX_CERT_LIST: c_int = 51;
const SSL_CTRL_SET_CLIENT_SIGALGS_LIST: c_int = 102;
/// A handshake message's length field has 24 bits.
const LARGEST_MESSAGE: c_long = (1 << 24) - 1;

pub struct Libssl {
    context: SslContext,
    role: Role,
    settings: Tls,
    server: Identity,
    client: Option<Identity>,
    host: String,
    expected: Rc<Expected>,
}

impl Libssl {
    pub fn new(settings: &Tls, role: Role) -> Result<Self> {
        provider::offer(settings.algorithms())?;
        let (server, client) = (settings.server()?, settings.client()?);
        let mut context = plain_context(settings)?;
        context.set_groups_list(&groups(settings, role)).context("setting the groups")?;
        context.set_sigalgs_list(&schemes(&server)).context("setting the signature schemes")?;
        if let Some(client) = &client {
            let list = CString::new(schemes(client))?;
            ensure!(
                control(&context, SSL_CTRL_SET_CLIENT_SIGALGS_LIST, 0, list.as_ptr().cast()) == 1,
                "setting the client's signature schemes"
            );
        }
        let (own, peer) = match role {
            Role::Client => (client.as_ref(), Some(&server)),
            Role::Server => (Some(&server), client.as_ref()),
        };
        own.map(|own| certificates::present(&mut context, own)).transpose()?;
        peer.map(|peer| certificates::trust(&mut context, peer)).transpose()?;
        let is_compressed = settings.compression == Compression::Zlib;
        if is_compressed && role == Role::Client {
            context.clear_options(NO_RECEIVING_COMPRESSED);
        } else if is_compressed {
            context.clear_options(NO_SENDING_COMPRESSED);
            certificates::compress(&mut context)?;
        }
        let expected = Expected {
            group: settings.kex.tls_group(),
            cipher: settings.cipher.clone(),
            hellos: 1 + usize::from(settings.needs_retry()),
            is_compressed,
            peer: peer.map(Peer::from),
        };
        Ok(Self {
            context: context.build(),
            role,
            settings: settings.clone(),
            host: server.chain.leaf().host().context("the leaf names no host")?,
            server,
            client,
            expected: Rc::new(expected),
        })
    }
}

impl Stack for Libssl {
    fn session(&self, wire: Wire) -> Result<Box<dyn Session>> {
        let mut ssl = Ssl::new(&self.context)?;
        match self.role {
            Role::Client => {
                ssl.set_hostname(&self.host)?;
                ssl.param_mut().set_host(&self.host)?;
                if self.server.chain.staple.is_some() {
                    ssl.set_status_type(StatusType::OCSP)?;
                }
                ssl.set_connect_state();
            }
            Role::Server => ssl.set_accept_state(),
        }
        Ok(Box::new(SslSession::new(ssl, wire, Rc::clone(&self.expected))?))
    }

    fn public_key_bytes(&self, session: &dyn Session) -> Result<usize> {
        let settings = &self.settings;
        let mut total = settings.kex.sizes()?.output + trace::signature_bytes(session.messages());
        for share in settings.offer.iter().chain(settings.needs_retry().then_some(&settings.kex)) {
            total += share.sizes()?.public_key;
        }
        for identity in [&self.server].into_iter().chain(&self.client) {
            total += identity.public_key_bytes()?;
        }
        Ok(total)
    }

    fn chain_bytes(&self) -> usize {
        self.server.sent().iter().map(|certificate| certificate.encode().len()).sum()
    }
}

fn plain_context(settings: &Tls) -> Result<SslContextBuilder> {
    let mut context = SslContextBuilder::new(SslMethod::tls())?;
    context.set_min_proto_version(Some(SslVersion::TLS1_3))?;
    // The cell decides what is worth measuring, weak or not.
    context.set_security_level(0);
    context.set_options(SslOptions::NO_TICKET | NO_SENDING_COMPRESSED | NO_RECEIVING_COMPRESSED);
    context.set_mode(SslMode::NO_AUTO_CHAIN);
    context.set_num_tickets(0)?;
    context.set_session_cache_mode(SslSessionCacheMode::OFF);
    context.set_ciphersuites(&settings.cipher)?;
    control(&context, SSL_CTRL_SET_MAX_CERT_LIST, LARGEST_MESSAGE, std::ptr::null());
    Ok(context)
}

/// A star asks for a key share.
fn groups(settings: &Tls, role: Role) -> String {
    let mut groups = Vec::new();
    if role == Role::Client {
        groups.extend(settings.offer.iter().map(|share| format!("*{}", share.tls_group())));
    }
    if role == Role::Server || settings.needs_retry() {
        groups.push(settings.kex.tls_group());
    }
    groups.join(":")
}

/// The leaf's scheme, then those that the chain is signed with (RFC 8446, 4.2.3).
fn schemes(identity: &Identity) -> String {
    let [leaf, _] = identity.spec.leaf().tls_schemes();
    let mut schemes = vec![leaf];
    for [_, scheme] in identity.signers().iter().map(|signer| signer.tls_schemes()) {
        if !schemes.contains(&scheme) {
            schemes.push(scheme);
        }
    }
    schemes.join(":")
}

fn control(context: &SslContextBuilder, command: c_int, number: c_long, text: *const u8) -> c_long {
    // SAFETY: the context is alive, and our commands only read their argument.
    unsafe { openssl_sys::SSL_CTX_ctrl(context.as_ptr(), command, number, text.cast_mut().cast()) }
}

//! TLS 1.3 on libssl, set up to negotiate exactly one thing.

mod session;
mod trace;

use std::rc::Rc;

use anyhow::{Context, Result};
use openssl::ssl::{
    Ssl, SslContext, SslContextBuilder, SslMethod, SslMode, SslOptions, SslSessionCacheMode,
    SslVerifyMode, SslVersion,
};
use openssl::x509::X509;
use pqshake_crypto::Spec;
use pqshake_crypto::pki::{Certificate, Chain, ChainSpec, SERVER_NAME};
use serde::Deserialize;

use super::{Role, Session, Stack};
use crate::wire::Wire;
use session::{Expected, SslSession};

/// SSL_OP_NO_TX_CERTIFICATE_COMPRESSION and its RX twin. With zlib built in, it is on by default.
const NO_CERTIFICATE_COMPRESSION: SslOptions = SslOptions::from_bits_retain(3 << 33);
const SSL_CTRL_SET_MAX_CERT_LIST: i32 = 51;
/// A handshake message's length field has 24 bits.
const LARGEST_MESSAGE: i64 = (1 << 24) - 1;

#[derive(Deserialize)]
pub struct Tls13 {
    kex: Spec,
    chain: ChainSpec,
    cipher: String,
}

pub struct Libssl {
    context: SslContext,
    role: Role,
    kex: Spec,
    chain: Chain,
    expected: Rc<Expected>,
}

impl Libssl {
    pub fn new(settings: &Tls13, role: Role) -> Result<Self> {
        let chain = Chain::load_or_issue(&settings.chain, SERVER_NAME)?;
        let (auth, issuers) = settings.chain.levels.split_last().context("an empty chain")?;
        let [scheme, _] = auth.tls_schemes()?;
        let group = settings.kex.tls_group()?;

        let mut context = SslContextBuilder::new(SslMethod::tls())?;
        context.set_min_proto_version(Some(SslVersion::TLS1_3))?;
        // The cell decides what is worth measuring, weak or not.
        context.set_security_level(0);
        context.set_options(SslOptions::NO_TICKET | NO_CERTIFICATE_COMPRESSION);
        context.set_mode(SslMode::NO_AUTO_CHAIN);
        context.set_num_tickets(0)?;
        context.set_session_cache_mode(SslSessionCacheMode::OFF);
        context.set_ciphersuites(&settings.cipher)?;
        context
            .set_groups_list(&group)
            .ok()
            .with_context(|| format!("libssl has no TLS group for {}", settings.kex.name))?;
        context
            .set_sigalgs_list(&offered_schemes(&scheme, issuers)?)
            .ok()
            .with_context(|| format!("libssl has no TLS signature scheme for {}", auth.name))?;
        match role {
            Role::Client => trust(&mut context, &chain)?,
            Role::Server => present(&mut context, &chain, auth)?,
        }
        let expected = Expected {
            group,
            scheme,
            cipher: settings.cipher.clone(),
            chain_length: chain.sent.len() + 1,
        };
        Ok(Self {
            context: context.build(),
            role,
            kex: settings.kex.clone(),
            chain,
            expected: Rc::new(expected),
        })
    }
}

impl Stack for Libssl {
    fn session(&self, wire: Wire) -> Result<Box<dyn Session>> {
        let mut ssl = Ssl::new(&self.context)?;
        match self.role {
            Role::Client => {
                ssl.set_hostname(SERVER_NAME)?;
                ssl.param_mut().set_host(SERVER_NAME)?;
                ssl.set_connect_state();
            }
            Role::Server => ssl.set_accept_state(),
        }
        Ok(Box::new(SslSession::new(ssl, wire, Rc::clone(&self.expected))?))
    }

    fn public_key_bytes(&self, session: &dyn Session) -> Result<usize> {
        let exchange = self.kex.kem()?.sizes()?;
        let mut total = exchange.public_key + exchange.output;
        for certificate in &self.chain.sent {
            total += certificate.public_key()?.len() + certificate.signature.len();
        }
        Ok(total + trace::signature_bytes(session.messages()))
    }
}

/// The leaf's scheme, then those that the chain is signed with (RFC 8446, 4.2.3).
fn offered_schemes(leaf: &str, issuers: &[Spec]) -> Result<String> {
    let mut schemes = vec![leaf.to_owned()];
    for issuer in issuers {
        let [_, scheme] = issuer.tls_schemes()?;
        if !schemes.contains(&scheme) {
            schemes.push(scheme);
        }
    }
    Ok(schemes.join(":"))
}

fn trust(context: &mut SslContextBuilder, chain: &Chain) -> Result<()> {
    context.set_verify(SslVerifyMode::PEER);
    context.cert_store_mut().add_cert(x509(&chain.root)?)?;
    // SAFETY: the context is alive, and this control takes no pointer.
    unsafe {
        openssl_sys::SSL_CTX_ctrl(
            context.as_ptr(),
            SSL_CTRL_SET_MAX_CERT_LIST,
            LARGEST_MESSAGE,
            std::ptr::null_mut(),
        )
    };
    Ok(())
}

fn present(context: &mut SslContextBuilder, chain: &Chain, auth: &Spec) -> Result<()> {
    context.set_certificate(x509(&chain.sent[0])?.as_ref())?;
    context.set_private_key(auth.private_key(&chain.secret_key)?.as_ref())?;
    for intermediate in &chain.sent[1..] {
        context.add_extra_chain_cert(x509(intermediate)?)?;
    }
    Ok(())
}

fn x509(certificate: &Certificate) -> Result<X509> {
    Ok(X509::from_der(&certificate.encode())?)
}

//! The versions, suites, groups and schemes that a context allows.

use std::ffi::{CString, c_int, c_long};

use anyhow::{Context, Result, ensure};
use openssl::ssl::{
    SslContextBuilder, SslMethod, SslMode, SslOptions, SslSessionCacheMode, SslVersion,
};
use pqshake_crypto::pki::Identity;
use pqshake_protocols::settings::{Compression, Protocol, Resumption, Tls};

use super::certificates;
use crate::stack::Role;

const ALLOW_NO_DHE_KEX: SslOptions = SslOptions::from_bits_retain(1 << 10);
const NO_ANTI_REPLAY: SslOptions = SslOptions::from_bits_retain(1 << 24);
/// With zlib built in, compression is on by default.
const NO_SENDING_COMPRESSED: SslOptions = SslOptions::from_bits_retain(1 << 32);
const NO_RECEIVING_COMPRESSED: SslOptions = SslOptions::from_bits_retain(1 << 33);
const PREFER_NO_DHE_KEX: SslOptions = SslOptions::from_bits_retain(1 << 35);
const SSL_CTRL_SET_MAX_CERT_LIST: c_int = 51;
const SSL_CTRL_SET_CLIENT_SIGALGS_LIST: c_int = 102;
/// A handshake message's length field has 24 bits.
const LARGEST_MESSAGE: c_long = (1 << 24) - 1;
const WEEK_SECONDS: c_long = 7 * 24 * 3600;

unsafe extern "C" {
    fn SSL_CTX_set_timeout(context: *mut openssl_sys::SSL_CTX, seconds: c_long) -> c_long;
}

pub fn configure(
    settings: &Tls,
    role: Role,
    server: &Identity,
    client: Option<&Identity>,
) -> Result<SslContextBuilder> {
    let mut context = SslContextBuilder::new(SslMethod::tls())?;
    // The cell decides what is worth measuring, weak or not.
    context.set_security_level(0);
    context.set_mode(SslMode::NO_AUTO_CHAIN);
    if !settings.keeps_stock_limit {
        control(&context, SSL_CTRL_SET_MAX_CERT_LIST, LARGEST_MESSAGE, std::ptr::null());
    }
    let version = version(settings);
    context.set_min_proto_version(Some(version))?;
    context.set_max_proto_version(Some(version))?;
    match settings.protocol {
        Protocol::Tls12 => context.set_cipher_list(&cipher(settings))?,
        _ => context.set_ciphersuites(&cipher(settings))?,
    }
    if let groups @ [_, ..] = groups(settings, role).as_slice() {
        context.set_groups_list(&groups.join(":")).context("setting the groups")?;
    }
    context.set_sigalgs_list(&schemes(server)).context("setting the signature schemes")?;
    if let Some(client) = client {
        let list = CString::new(schemes(client))?;
        let status = control(&context, SSL_CTRL_SET_CLIENT_SIGALGS_LIST, 0, list.as_ptr().cast());
        ensure!(status == 1, "setting the client's signature schemes");
    }
    allow_resumption(&mut context, settings)?;

    let (own, peer) =
        if role == Role::Client { (client, Some(server)) } else { (Some(server), client) };
    own.map(|own| certificates::present(&mut context, own)).transpose()?;
    peer.map(|peer| certificates::trust(&mut context, peer)).transpose()?;
    let mut uncompressed = NO_SENDING_COMPRESSED | NO_RECEIVING_COMPRESSED;
    if settings.compression == Compression::Zlib && role == Role::Client {
        uncompressed = NO_SENDING_COMPRESSED;
    } else if settings.compression == Compression::Zlib {
        uncompressed = NO_RECEIVING_COMPRESSED;
        certificates::compress(&mut context)?;
    }
    context.set_options(uncompressed);
    Ok(context)
}

/// How another program is told to negotiate the same. Makes the keys, if they are not there.
pub fn names(settings: &Tls) -> Result<serde_json::Value> {
    let server = settings.server()?;
    Ok(serde_json::json!({
        "groups": groups(settings, Role::Server).join(":"),
        "group": settings.kex.as_ref().map(|kex| kex.group()),
        "schemes": schemes(&server),
        "client_schemes": settings.client()?.as_ref().map(schemes),
        "cipher": cipher(settings),
        "host": server.chain.leaf().host(),
    }))
}

pub fn version(settings: &Tls) -> SslVersion {
    if settings.protocol == Protocol::Tls12 { SslVersion::TLS1_2 } else { SslVersion::TLS1_3 }
}

/// By libssl's name, which in TLS 1.2 also has the key exchange and the kind of key.
pub fn cipher(settings: &Tls) -> String {
    if settings.protocol != Protocol::Tls12 {
        return settings.cipher.clone();
    }
    let exchange = match (&settings.kex, settings.chain.leaf().is_rsa()) {
        (None, _) => "",
        (Some(_), true) => "ECDHE-RSA-",
        (Some(_), false) => "ECDHE-ECDSA-",
    };
    let bulk =
        settings.cipher.replace("TLS_", "").replace("AES_", "AES").replace("1305_SHA256", "1305");
    format!("{exchange}{}", bulk.replace('_', "-"))
}

/// Tickets are stateless, last a week and may be used again, so that one serves a whole run.
fn allow_resumption(context: &mut SslContextBuilder, settings: &Tls) -> Result<()> {
    context.set_session_cache_mode(SslSessionCacheMode::OFF);
    context.set_num_tickets(settings.uses_ticket().into())?;
    context.set_session_id_context(b"pqshake")?;
    // SAFETY: the context is alive.
    unsafe { SSL_CTX_set_timeout(context.as_ptr(), WEEK_SECONDS) };
    context.set_options(match settings.resumption {
        Resumption::None => SslOptions::NO_TICKET,
        Resumption::Psk => ALLOW_NO_DHE_KEX | PREFER_NO_DHE_KEX,
        Resumption::PskDhe | Resumption::ZeroRtt => NO_ANTI_REPLAY,
    });
    if settings.resumption == Resumption::ZeroRtt {
        context.set_max_early_data(1 << 14)?;
    }
    Ok(())
}

fn groups(settings: &Tls, role: Role) -> Vec<String> {
    let kex = settings.kex.iter().map(|kex| kex.tls_group());
    let mut groups = Vec::new();
    if settings.protocol == Protocol::Tls12 {
        // There the list also limits the curves of certificates.
        let leaves = [&settings.chain].into_iter().chain(&settings.client_chain);
        groups.extend(kex.chain(leaves.filter_map(|chain| chain.leaf().curve())));
        // libssl sends no list that has only a provider's groups.
        groups.extend((role == Role::Client).then(|| "secp256r1".to_owned()));
    } else if role == Role::Client {
        // A star asks for a key share.
        groups.extend(settings.offer.iter().map(|share| format!("*{}", share.tls_group())));
        groups.extend(kex.filter(|_| settings.needs_retry()));
    } else {
        groups.extend(kex);
    }
    without_repeats(groups)
}

/// The leaf's scheme, then those that the chain is signed with (RFC 8446, 4.2.3).
fn schemes(identity: &Identity) -> String {
    let [leaf, _] = identity.spec.leaf().tls_schemes();
    let issuers =
        identity.signers().iter().map(|signer| signer.tls_schemes()).map(|[_, name]| name);
    without_repeats([leaf].into_iter().chain(issuers).collect()).join(":")
}

fn without_repeats(mut names: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    names
}

fn control(context: &SslContextBuilder, command: c_int, number: c_long, text: *const u8) -> c_long {
    // SAFETY: the context is alive, and our commands only read their argument.
    unsafe { openssl_sys::SSL_CTX_ctrl(context.as_ptr(), command, number, text.cast_mut().cast()) }
}

//! X.509 certificates (RFC 5280) for any algorithm.

mod certificate;
mod chain;
pub mod der;
pub mod inspection;
mod issuance;
pub mod ocsp;
mod profile;
pub mod transparency;

use anyhow::{Context, Result};

pub use certificate::Certificate;
pub use chain::{Chain, ChainSpec};

/// Reserved for tests by RFC 6761.
pub const SERVER_NAME: &str = "server.test";
pub const CLIENT_NAME: &str = "client.test";

/// Encoded AlgorithmIdentifiers.
pub struct Identifiers {
    pub key: Vec<u8>,
    pub signature: Vec<u8>,
}

pub fn public_key_info(identifier: &[u8], public_key: &[u8]) -> Vec<u8> {
    der::sequence(&[identifier, &der::bit_string(public_key)])
}

pub fn public_key_of(public_key_info: &[u8]) -> Result<Vec<u8>> {
    der::bits(der::elements(public_key_info)?.get(1).context("no public key")?)
}

//! What the libraries say about themselves.

use anyhow::Result;
use pqshake_crypto::{Kind, Sizes, Spec};
use serde_json::{Value, json};

pub fn sizes(algorithm: &Spec) -> Result<Sizes> {
    match algorithm.kind {
        Kind::Signature => algorithm.signer()?.sizes(),
        Kind::Kem | Kind::Nike => algorithm.kem()?.sizes(),
    }
}

pub fn versions() -> Value {
    json!({ "openssl": pqshake_crypto::openssl_version() })
}

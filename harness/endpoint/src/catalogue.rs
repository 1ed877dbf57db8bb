//! What the libraries say about themselves and about a user's certificates.

use anyhow::Result;
use pqshake_crypto::pki::inspection::{self, Inspection};
use pqshake_crypto::{Sizes, Spec};
use serde_json::{Value, json};

pub fn sizes(algorithm: &Spec) -> Result<Sizes> {
    let sizes = algorithm.sizes()?;
    algorithm.check().map(|()| sizes)
}

/// Nothing for what is not a certificate.
pub fn inspect(certificates: Vec<String>) -> Vec<Option<Inspection>> {
    certificates.iter().map(|base64| inspection::inspect(base64).ok()).collect()
}

pub fn versions() -> Value {
    json!({
        "openssl": pqshake_crypto::openssl_version(),
        "liboqs": pqshake_crypto::liboqs_version(),
    })
}

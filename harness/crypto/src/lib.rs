//! Algorithms behind two traits, and the certificate chains that are made from them.

mod evp;
pub mod pki;
mod spec;

use anyhow::Result;
use serde::Serialize;

pub use spec::{Kind, Spec};

pub trait Kem: Send + Sync {
    fn sizes(&self) -> Result<Sizes>;
    /// A public key, and the means to open what is encapsulated to it.
    fn generate(&self) -> Result<(Vec<u8>, Decapsulate)>;
    /// A ciphertext and the secret that it carries.
    fn encapsulate(&self, public_key: &[u8]) -> Result<(Vec<u8>, Vec<u8>)>;
}

pub trait Signer: Send + Sync {
    fn sizes(&self) -> Result<Sizes>;
    fn generate(&self) -> Result<KeyPair>;
    /// Keys are decoded here, once, so that the operation that is returned pays only for itself.
    fn signing(&self, secret_key: &[u8]) -> Result<Sign>;
    fn verifying(&self, public_key: &[u8]) -> Result<Verify>;
}

pub type Decapsulate = Box<dyn Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync>;
pub type Sign = Box<dyn Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync>;
/// Takes the message, then the signature.
pub type Verify = Box<dyn Fn(&[u8], &[u8]) -> Result<()> + Send + Sync>;

#[derive(Clone)]
pub struct KeyPair {
    pub public: Vec<u8>,
    pub secret: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sizes {
    pub public_key: usize,
    /// The ciphertext, or the longest signature.
    pub output: usize,
}

pub fn openssl_version() -> &'static str {
    openssl::version::version().split(' ').nth(1).unwrap_or_default()
}

//! A catalogue entry, and what it stands for.

use anyhow::Result;
use openssl::pkey::{PKey, Private};
use serde::Deserialize;

use crate::evp::{EvpKem, EvpSigner, KeyType};
use crate::pki::Identifiers;
use crate::{Kem, Signer};

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub struct Spec {
    pub name: String,
    pub kind: Kind,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Kem,
    Nike,
    Signature,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Openssl(String),
}

impl Spec {
    pub fn kem(&self) -> Result<Box<dyn Kem>> {
        Ok(Box::new(EvpKem::new(self.key_type()?)))
    }

    pub fn signer(&self) -> Result<Box<dyn Signer>> {
        Ok(Box::new(EvpSigner::new(self.key_type()?)?))
    }

    pub fn identifiers(&self) -> Result<Identifiers> {
        self.key_type()?.identifiers()
    }

    /// libssl's name for it as a group.
    pub fn tls_group(&self) -> Result<String> {
        Ok(self.key_type()?.tls_group())
    }

    /// libssl's names for it as a signature scheme: in CertificateVerify, then in a certificate.
    pub fn tls_schemes(&self) -> Result<[String; 2]> {
        Ok(self.key_type()?.tls_schemes())
    }

    /// A secret key as libssl takes it.
    pub fn private_key(&self, secret_key: &[u8]) -> Result<PKey<Private>> {
        Ok(PKey::private_key_from_der(secret_key)?)
    }

    fn key_type(&self) -> Result<KeyType> {
        let Source::Openssl(name) = &self.source;
        name.parse()
    }
}

//! A TLS handshake as the cell describes it, and the keys that its two ends hold.

use anyhow::Result;
use pqshake_crypto::Spec;
use pqshake_crypto::pki::{
    CLIENT_NAME, Certificate, Chain, ChainSpec, SERVER_NAME, ocsp, transparency,
};
use serde::Deserialize;

#[derive(Clone, Deserialize)]
pub struct Tls {
    pub kex: Spec,
    /// The client's first key shares.
    pub offer: Vec<Spec>,
    pub chain: ChainSpec,
    pub client_chain: Option<ChainSpec>,
    pub cached: Cached,
    pub compression: Compression,
    pub cipher: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Cached {
    None,
    Intermediates,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    None,
    Zlib,
}

/// One end's chain, and how much of it the other end holds.
pub struct Identity {
    pub spec: ChainSpec,
    pub chain: Chain,
    is_leaf_alone: bool,
}

impl Tls {
    pub fn needs_retry(&self) -> bool {
        !self.offer.contains(&self.kex)
    }

    pub fn algorithms(&self) -> impl Iterator<Item = &Spec> {
        let chains = [&self.chain].into_iter().chain(&self.client_chain);
        [&self.kex].into_iter().chain(&self.offer).chain(chains.flat_map(|chain| &chain.levels))
    }

    pub fn server(&self) -> Result<Identity> {
        Identity::load(&self.chain, SERVER_NAME, self.cached != Cached::None)
    }

    pub fn client(&self) -> Result<Option<Identity>> {
        self.client_chain.as_ref().map(|spec| Identity::load(spec, CLIENT_NAME, false)).transpose()
    }
}

impl Identity {
    fn load(spec: &ChainSpec, host: &str, is_leaf_alone: bool) -> Result<Self> {
        Ok(Self { spec: spec.clone(), chain: Chain::load_or_issue(spec, host)?, is_leaf_alone })
    }

    /// The leaf first.
    pub fn sent(&self) -> &[Certificate] {
        if self.is_leaf_alone { &self.chain.below_root[..1] } else { &self.chain.below_root }
    }

    /// What the peer trusts, and so does not verify.
    pub fn anchor(&self) -> &Certificate {
        if self.is_leaf_alone { self.chain.issuer() } else { &self.chain.root }
    }

    /// The algorithms that signed what is sent.
    pub fn signers(&self) -> &[Spec] {
        let leaf = self.spec.levels.len() - 1;
        &self.spec.levels[leaf - self.sent().len()..leaf]
    }

    /// The keys and signatures in its Certificate message.
    pub fn public_key_bytes(&self) -> Result<usize> {
        let mut total = transparency::signature_bytes(self.chain.leaf())?;
        total += self.chain.staple.as_deref().map_or(Ok(0), ocsp::signature_bytes)?;
        for certificate in self.sent() {
            total += certificate.public_key()?.len() + certificate.signature.len();
        }
        Ok(total)
    }
}

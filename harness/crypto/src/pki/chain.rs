//! A chain from a root to a leaf, made once and kept as PEM files.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pem::{EncodeConfig, LineEnding, Pem};
use serde::Deserialize;

use super::{Certificate, public_key_info};
use crate::Spec;

#[derive(Clone, Deserialize)]
pub struct ChainSpec {
    /// The root's algorithm first, the leaf's last.
    pub levels: Vec<Spec>,
    /// Where the chain is kept. The caller names it after everything else in here.
    pub folder: PathBuf,
}

pub struct Chain {
    pub root: Certificate,
    /// What goes on the wire: the leaf first.
    pub sent: Vec<Certificate>,
    pub secret_key: Vec<u8>,
}

impl Chain {
    pub fn load_or_issue(spec: &ChainSpec, subject: &str) -> Result<Self> {
        let folder = &spec.folder;
        if !folder.exists() {
            let chain = Self::issue(spec, subject)?;
            chain.store(folder).with_context(|| format!("cannot write {}", folder.display()))?;
        }
        Self::load(folder).with_context(|| {
            format!("the keys in {} are damaged; delete that folder", folder.display())
        })
    }

    fn issue(spec: &ChainSpec, subject: &str) -> Result<Self> {
        let leaf = spec.levels.len() - 1;
        let name = |level| match level {
            0 => "pqshake root".to_owned(),
            _ if level == leaf => subject.to_owned(),
            _ => format!("pqshake intermediate {level}"),
        };
        let mut keys = Vec::new();
        let mut certificates = Vec::new();
        for (level, algorithm) in spec.levels.iter().enumerate() {
            keys.push(algorithm.signer()?.generate()?);
            let above = level.saturating_sub(1);
            let issuer = &spec.levels[above];
            let mut certificate = Certificate::blank(&name(level), &name(above), level < leaf)?;
            certificate.set_public_key_info(public_key_info(
                &algorithm.identifiers()?.key,
                &keys[level].public,
            ));
            certificate.sign(
                &issuer.identifiers()?.signature,
                &issuer.signer()?.signing(&keys[above].secret)?,
            )?;
            certificates.push(certificate);
        }
        let root = certificates.remove(0);
        certificates.reverse();
        Ok(Self { root, sent: certificates, secret_key: keys.remove(leaf).secret })
    }

    fn store(&self, folder: &Path) -> Result<()> {
        let draft = folder.with_extension(std::process::id().to_string());
        DirBuilder::new().recursive(true).mode(0o700).create(&draft)?;
        let write = |name, label, blocks: Vec<Vec<u8>>| {
            let blocks: Vec<_> = blocks.into_iter().map(|block| Pem::new(label, block)).collect();
            let style = EncodeConfig::new().set_line_ending(LineEnding::LF);
            fs::write(draft.join(name), pem::encode_many_config(&blocks, style))
        };
        write("root.pem", "CERTIFICATE", vec![self.root.encode()])?;
        write("chain.pem", "CERTIFICATE", self.sent.iter().map(Certificate::encode).collect())?;
        write("key.pem", "PRIVATE KEY", vec![self.secret_key.clone()])?;
        if fs::rename(&draft, folder).is_err() {
            // Another process made the same chain first, and its keys may be in use.
            fs::remove_dir_all(&draft)?;
        }
        Ok(())
    }

    fn load(folder: &Path) -> Result<Self> {
        let read = |name| anyhow::Ok(pem::parse_many(fs::read(folder.join(name))?)?);
        let certificates = |name| {
            read(name)?
                .iter()
                .map(|block| Certificate::parse(block.contents()))
                .collect::<Result<Vec<_>>>()
        };
        let sent = certificates("chain.pem")?;
        anyhow::ensure!(!sent.is_empty(), "no leaf");
        Ok(Self {
            root: certificates("root.pem")?.pop().context("no root")?,
            sent,
            secret_key: read("key.pem")?.pop().context("no key")?.into_contents(),
        })
    }
}

//! One certificate, field by field.

use anyhow::{Context, Result, ensure};

use super::{der, public_key_of};
use crate::Sign;

/// Positions in a version 3 TBSCertificate.
const SIGNATURE_ALGORITHM: usize = 2;
const PUBLIC_KEY_INFO: usize = 6;

/// Fixed, so that a cached chain keeps its size and does not expire. 2049 is UTCTime's last year.
const VALIDITY: [&[u8]; 2] = [b"200101000000Z", b"491231235959Z"];

#[derive(Clone)]
pub struct Certificate {
    fields: Vec<Vec<u8>>,
    pub signature: Vec<u8>,
}

impl Certificate {
    pub fn parse(encoded: &[u8]) -> Result<Self> {
        let parts: [Vec<u8>; 3] =
            der::elements(encoded)?.try_into().ok().context("not a certificate")?;
        let fields = der::elements(&parts[0])?;
        ensure!(
            fields.len() > PUBLIC_KEY_INFO && fields[0][0] == der::EXPLICIT,
            "not a version 3 certificate"
        );
        Ok(Self { fields, signature: der::bits(&parts[2])? })
    }

    /// A certificate that still needs its key and its signature.
    pub(super) fn blank(subject: &str, issuer: &str, is_authority: bool) -> Result<Self> {
        let mut serial = [0; 16];
        openssl::rand::rand_bytes(&mut serial)?;
        serial[0] = 0x40 | serial[0] >> 2;
        let validity = VALIDITY.map(|time| der::tagged(der::UTC_TIME, time));
        let extensions =
            der::tagged(der::SEQUENCE, &extensions(subject, issuer, is_authority).concat());
        let fields = vec![
            der::tagged(der::EXPLICIT, &der::tagged(der::INTEGER, &[2])),
            der::tagged(der::INTEGER, &serial),
            Vec::new(),
            name(issuer),
            der::sequence(&[&validity[0], &validity[1]]),
            name(subject),
            Vec::new(),
            der::tagged(der::EXPLICIT + 3, &extensions),
        ];
        Ok(Self { fields, signature: Vec::new() })
    }

    pub(super) fn set_public_key_info(&mut self, public_key_info: Vec<u8>) {
        self.fields[PUBLIC_KEY_INFO] = public_key_info;
    }

    pub(super) fn sign(&mut self, algorithm: &[u8], sign: &Sign) -> Result<()> {
        self.fields[SIGNATURE_ALGORITHM] = algorithm.to_vec();
        self.signature = sign(&self.signed_part())?;
        Ok(())
    }

    pub fn public_key(&self) -> Result<Vec<u8>> {
        public_key_of(&self.fields[PUBLIC_KEY_INFO])
    }

    pub fn encode(&self) -> Vec<u8> {
        der::sequence(&[
            &self.signed_part(),
            &self.fields[SIGNATURE_ALGORITHM],
            &der::bit_string(&self.signature),
        ])
    }

    fn signed_part(&self) -> Vec<u8> {
        der::tagged(der::SEQUENCE, &self.fields.concat())
    }
}

fn name(common_name: &str) -> Vec<u8> {
    let value = der::tagged(der::UTF8_STRING, common_name.as_bytes());
    der::sequence(&[&der::tagged(der::SET, &der::sequence(&[&der::object(&[2, 5, 4, 3]), &value]))])
}

/// What RFC 5280 asks of a CA or of a TLS peer, and no more.
fn extensions(subject: &str, issuer: &str, is_authority: bool) -> Vec<Vec<u8>> {
    let extension = |number, critical: &[u8], value: &[u8]| {
        der::sequence(&[
            &der::object(&[2, 5, 29, number]),
            critical,
            &der::tagged(der::OCTET_STRING, value),
        ])
    };
    // Any unique value may identify a key, and within a chain each name has one key.
    let key_id = |name: &str| openssl::sha::sha1(name.as_bytes());
    let (subject_key, key_usage, subject_names, constraints, authority_key) = (14, 15, 17, 19, 35);
    let mut extensions = vec![
        extension(subject_key, &[], &der::tagged(der::OCTET_STRING, &key_id(subject))),
        extension(
            authority_key,
            &[],
            &der::sequence(&[&der::tagged(der::IMPLICIT, &key_id(issuer))]),
        ),
    ];
    if is_authority {
        let sign_certificates_and_lists = der::tagged(der::BIT_STRING, &[1, 0x06]);
        extensions.push(extension(constraints, der::TRUE, &der::sequence(&[der::TRUE])));
        extensions.push(extension(key_usage, der::TRUE, &sign_certificates_and_lists));
    } else {
        let digital_signature = der::tagged(der::BIT_STRING, &[7, 0x80]);
        let dns_name = der::tagged(der::IMPLICIT + 2, subject.as_bytes());
        extensions.push(extension(key_usage, der::TRUE, &digital_signature));
        extensions.push(extension(subject_names, &[], &der::sequence(&[&dns_name])));
    }
    extensions
}

//! TLS's presentation language (RFC 8446, 3).

use crate::failure::{Alert, OrAlert, Result};

#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    /// Fails unless `read` uses up every byte.
    pub fn whole<T>(bytes: &'a [u8], read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut reader = Self(bytes);
        let value = read(&mut reader)?;
        require!(reader.0.is_empty(), DecodeError, "{} bytes too many", reader.0.len());
        Ok(value)
    }

    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        let (taken, rest) =
            self.0.split_at_checked(length).or_alert(Alert::DecodeError, "too few bytes")?;
        self.0 = rest;
        Ok(taken)
    }

    pub fn number(&mut self, width: usize) -> Result<usize> {
        Ok(self.bytes(width)?.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    pub fn u16(&mut self) -> Result<u16> {
        Ok(self.number(2)? as u16)
    }

    /// Bytes after their length, which is `width` bytes wide.
    pub fn vector(&mut self, width: usize) -> Result<&'a [u8]> {
        let length = self.number(width)?;
        self.bytes(length)
    }

    pub fn list<T>(
        &mut self,
        width: usize,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut inner, mut items) = (Self(self.vector(width)?), Vec::new());
        while !inner.0.is_empty() {
            items.push(item(&mut inner)?);
        }
        Ok(items)
    }
}

pub fn number(width: usize, value: usize) -> Vec<u8> {
    // Planning has skipped every cell whose objects would not fit.
    assert!(value >> (8 * width) == 0, "{value} does not fit in {width} bytes");
    value.to_be_bytes()[size_of::<usize>() - width..].to_vec()
}

pub fn vector(width: usize, bytes: &[u8]) -> Vec<u8> {
    [&number(width, bytes.len()), bytes].concat()
}

pub fn u16_list(width: usize, values: &[u16]) -> Vec<u8> {
    vector(width, &values.iter().flat_map(|value| value.to_be_bytes()).collect::<Vec<_>>())
}

#[derive(Clone, Default)]
pub struct Extensions(Vec<(u16, Vec<u8>)>);

impl Extensions {
    pub fn read(reader: &mut Reader) -> Result<Self> {
        let all = reader.list(2, |item| Ok((item.u16()?, item.vector(2)?.to_vec())))?;
        let mut kinds: Vec<_> = all.iter().map(|(kind, _)| kind).collect();
        kinds.sort_unstable();
        kinds.dedup();
        require!(kinds.len() == all.len(), IllegalParameter, "an extension is repeated");
        Ok(Self(all))
    }

    pub fn encode(&self) -> Vec<u8> {
        let encode =
            |(kind, body): &(u16, Vec<u8>)| [&kind.to_be_bytes()[..], &vector(2, body)].concat();
        vector(2, &self.0.iter().map(encode).collect::<Vec<_>>().concat())
    }

    /// In place of one of the same kind, or else last.
    pub fn set(&mut self, kind: u16, body: impl Into<Vec<u8>>) {
        match self.0.iter_mut().find(|(present, _)| *present == kind) {
            Some(present) => present.1 = body.into(),
            None => self.0.push((kind, body.into())),
        }
    }

    pub fn with(mut self, kind: u16, body: impl Into<Vec<u8>>) -> Self {
        self.set(kind, body);
        self
    }

    pub fn get(&self, kind: u16) -> Option<&[u8]> {
        self.0.iter().find(|(present, _)| *present == kind).map(|(_, body)| body.as_slice())
    }

    pub fn has(&self, kind: u16) -> bool {
        self.get(kind).is_some()
    }

    pub fn parse<'a, T>(
        &'a self,
        kind: u16,
        read: impl FnOnce(&mut Reader<'a>) -> Result<T>,
    ) -> Result<T> {
        let missing = || Alert::MissingExtension.because(format!("extension {kind} is missing"));
        Reader::whole(self.get(kind).ok_or_else(missing)?, read)
    }

    /// Whether the extension, a list of 16-bit numbers after a length of `width`, has `value`.
    pub fn lists(&self, kind: u16, width: usize, value: u16) -> Result<bool> {
        Ok(self.has(kind)
            && self.parse(kind, |body| body.list(width, Reader::u16))?.contains(&value))
    }
}

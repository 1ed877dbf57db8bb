//! Why a connection ended, and the alert that says so (RFC 8446, 6).

use std::fmt;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alert {
    UnexpectedMessage = 10,
    BadRecordMac = 20,
    RecordOverflow = 22,
    HandshakeFailure = 40,
    BadCertificate = 42,
    IllegalParameter = 47,
    DecodeError = 50,
    DecryptError = 51,
    ProtocolVersion = 70,
    InternalError = 80,
    MissingExtension = 109,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// None when it is the peer's alert that ended the connection.
    pub alert: Option<Alert>,
    pub reason: String,
}

macro_rules! require {
    ($condition:expr, $alert:ident, $($reason:tt)+) => {
        if !$condition {
            return Err($crate::failure::Alert::$alert.because(format!($($reason)+)));
        }
    };
}

impl Alert {
    pub fn because(self, reason: impl Into<String>) -> Failure {
        Failure { alert: Some(self), reason: reason.into() }
    }
}

pub trait OrAlert<T> {
    fn or_alert(self, alert: Alert, what: &str) -> Result<T>;
}

impl<T> OrAlert<T> for anyhow::Result<T> {
    fn or_alert(self, alert: Alert, what: &str) -> Result<T> {
        self.map_err(|error| alert.because(format!("{what}: {error:#}")))
    }
}

impl<T> OrAlert<T> for Option<T> {
    fn or_alert(self, alert: Alert, what: &str) -> Result<T> {
        self.ok_or_else(|| alert.because(what))
    }
}

/// For what only this end can be to blame for.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Alert::InternalError.because(format!("{error:#}"))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl std::error::Error for Failure {}

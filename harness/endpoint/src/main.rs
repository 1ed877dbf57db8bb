//! The client and the server of one handshake configuration.
//!
//! Every command reads its settings as one JSON line and answers in JSON lines. `client` and
//! `server` then take an order a line, and exit when their input closes.

mod catalogue;
mod client;
mod connection;
mod control;
mod exchange;
mod rehearsal;
mod server;
mod stack;
mod wire;

use std::process::ExitCode;

use anyhow::{Result, bail};

use control::Control;

fn main() -> ExitCode {
    match run(std::env::args().nth(1).unwrap_or_default().as_str()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{}", describe(&error));
            ExitCode::FAILURE
        }
    }
}

fn run(command: &str) -> Result<()> {
    let mut control = Control::default();
    match command {
        "client" => client::run(&control.settings()?, control),
        "server" => server::run(&control.settings()?, control),
        "rehearse" => control::reply(&rehearsal::run(&control.settings()?)?),
        "sizes" => control::reply(&catalogue::sizes(&control.settings()?)?),
        "versions" => control::reply(&catalogue::versions()),
        _ => bail!("usage: pqshake-endpoint client | server | rehearse | sizes | versions"),
    }
}

/// An error with its causes, less the file names and codes that OpenSSL adds to them.
fn describe(error: &anyhow::Error) -> String {
    let mut causes = Vec::new();
    for cause in error.chain() {
        match cause.downcast_ref::<openssl::error::ErrorStack>() {
            Some(stack) => {
                causes.extend(stack.errors().iter().filter_map(|e| e.reason()).map(str::to_owned))
            }
            None if cause.is::<openssl::ssl::Error>() && cause.source().is_some() => {}
            None => causes.push(cause.to_string()),
        }
    }
    causes.dedup();
    causes.join(": ")
}

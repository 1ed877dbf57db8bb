//! The client and the server of one handshake configuration.
//!
//! Every command reads its settings as one JSON line and answers in JSON lines. `client`,
//! `load` and `server` then take an order a line, and exit when their input closes.

mod catalogue;
mod client;
mod connection;
mod control;
mod cycles;
mod exchange;
mod load;
mod rehearsal;
mod sample;
mod server;
mod speed;
mod stack;
mod warming;
mod wire;

use std::process::ExitCode;

use anyhow::{Result, bail};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use pqshake_crypto::provider::OUR_LIBRARY;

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
    control::keep_output_private()?;
    allow_deep_stacks()?;
    let mut control = Control::default();
    match command {
        "client" => client::run(&control.settings()?, control),
        "server" => server::run(&control.settings()?, control),
        "load" => load::run(&control.settings()?, control),
        "warmer" => warming::run(&control.settings()?),
        "names" => control::reply(&stack::names(&control.settings()?)?),
        "rehearse" => control::reply(&rehearsal::run(&control.settings()?)?),
        "sizes" => control::reply(&catalogue::sizes(&control.settings()?)?),
        "inspect" => control::reply(&catalogue::inspect(control.settings()?)),
        "speed" => control::reply(&speed::run(&control.settings()?)?),
        "cycles" => control::reply(&cycles::per_second()),
        "versions" => control::reply(&catalogue::versions()),
        _ => bail!("this program is run by pqshake"),
    }
}

/// Classic McEliece, UOV and their like keep whole keys on the stack.
fn allow_deep_stacks() -> Result<()> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_STACK)?;
    Ok(setrlimit(Resource::RLIMIT_STACK, soft.max(100 << 20).min(hard), hard)?)
}

/// An error with its causes, less the file names and codes that OpenSSL adds to them.
fn describe(error: &anyhow::Error) -> String {
    let mut causes = Vec::new();
    for cause in error.chain() {
        match cause.downcast_ref::<openssl::error::ErrorStack>() {
            Some(stack) => causes.extend(stack.errors().iter().filter_map(|error| {
                let is_ours = error.library_code() == OUR_LIBRARY;
                (if is_ours { error.data() } else { error.reason() }).map(str::to_owned)
            })),
            None if cause.is::<openssl::ssl::Error>() && cause.source().is_some() => {}
            None => causes.push(cause.to_string()),
        }
    }
    causes.dedup();
    if causes.is_empty() {
        "OpenSSL failed, and gave no reason".to_owned()
    } else {
        causes.join(": ")
    }
}

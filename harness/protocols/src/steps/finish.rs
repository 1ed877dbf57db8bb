//! The end of a handshake in which the server's Finished comes first, as in TLS 1.3.
//!
//! Each first half gives the client's application secret for the second.

use crate::channel::{Channel, Progress};
use crate::failure::Result;
use crate::messages::EndOfEarlyData;
use crate::schedules::Master;
use crate::secrets::{Pair, Secret};

pub async fn receive_servers(channel: &mut Channel, master: &Master) -> Result<Secret> {
    channel.receive_finished(&master.finished).await?;
    channel.read_with(&master.server_application(channel.transcript()))?;
    Ok(master.client_application(channel.transcript()))
}

pub fn send_clients(channel: &mut Channel, master: &Master, application: &Secret) {
    channel.send_finished(&master.finished);
    channel.write_with(application);
}

pub fn send_servers(channel: &mut Channel, master: &Master) -> Secret {
    channel.send_finished(&master.finished);
    channel.write_with(&master.server_application(channel.transcript()));
    master.client_application(channel.transcript())
}

pub async fn receive_clients(
    channel: &mut Channel,
    master: &Master,
    application: &Secret,
) -> Result<()> {
    channel.receive_finished(&master.finished).await?;
    channel.read_with(application)
}

/// The client may send its request from here on.
pub fn start_early_data(channel: &mut Channel, early: &Secret) {
    channel.write_with(early);
    channel.reach(Progress::MayExchange);
}

pub fn end_early_data(channel: &mut Channel, handshake: &Pair) {
    channel.send(&EndOfEarlyData);
    channel.write_with(&handshake.client);
    channel.observe(|observed| observed.outcome.early_data = true);
}

/// The server may read the request, and answer it, while it waits here.
pub async fn receive_early_data(
    channel: &mut Channel,
    early: &Secret,
    handshake: &Pair,
) -> Result<()> {
    channel.read_with(early)?;
    channel.reach(Progress::MayExchange);
    channel.receive::<EndOfEarlyData>().await?;
    channel.observe(|observed| observed.outcome.early_data = true);
    channel.read_with(&handshake.client)
}

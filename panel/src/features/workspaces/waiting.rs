//! Why a person's request is slow, as execd's queue has it.

use bulkhead_proto::wire;
use serde::Serialize;
use utoipa::ToSchema;

use crate::base::error::Result;
use crate::exec::WaitingFor;
use crate::exec::client::Execd;

#[derive(Serialize, ToSchema)]
pub struct Waiting {
    /// The chats in which a command runs. A change to their files waits until it ends.
    pub behind_commands: Vec<String>,
    /// The first of the person's documents, pictures and archives that waits to be opened.
    pub file: Option<QueuePlace>,
}

#[derive(Serialize, ToSchema)]
pub struct QueuePlace {
    pub position: u32,
    pub waiting_for: WaitingFor,
}

pub async fn of_user(execd: &Execd, user: String) -> Result<Waiting> {
    let wire::Waits { commands_in, helper } =
        execd.daemon().list_waits(wire::WaitsRequest { user }).await?.into_inner();
    let file = helper.map(|it| QueuePlace { position: it.place, waiting_for: it.reason().into() });
    Ok(Waiting { behind_commands: commands_in, file })
}

//! Gives a chat the computer that the gate's rules allow it.

use crate::agent::gate::{Agent, Facts, rules};
use crate::base::error::{Error, Result};
use crate::exec::bundles::Bundle;
use crate::features::chats::OwnedChat;
use crate::features::computers::{Hold, Setup};
use crate::features::core::Core;
use crate::features::{projects, skills};

/// For a person. It is refused unless the chat may run commands, and started if there is none.
pub async fn open(core: &Core, chat: &OwnedChat) -> Result<Hold> {
    let chat = chat.clone();
    open_for(core, &core.db.read(move |db| Facts::load(db, &chat, Agent::Main)).await?).await
}

pub(super) async fn open_for(core: &Core, facts: &Facts) -> Result<Hold> {
    let view = rules::computer_view(facts).map_err(Error::Forbidden)?;
    let setup = async {
        let skills = skills::bundles_by_name(&core.db, &facts.skills().usable);
        Ok(Setup { skills, project: project_bundle(core, &facts.owned).await? })
    };
    core.computers.open(&facts.owned, view, setup).await
}

/// What a sandbox is shown at `/project`, as access stands now.
pub(super) async fn project_bundle(core: &Core, chat: &OwnedChat) -> Result<Option<Bundle>> {
    let (chat, pool) = (chat.clone(), core.db.clone());
    let bundle = core.db.read(move |db| {
        let facts = Facts::load(db, &chat, Agent::Main)?;
        let member = facts.readable_project().map(|project| &project.member);
        member.map(|member| projects::documents::bundle(db, pool, member)).transpose()
    });
    bundle.await
}

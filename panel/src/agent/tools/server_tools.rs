//! Which of its MCP servers' tools a model is sent. Past a budget, it searches for the rest.

use rusqlite::Connection;

use super::schemas;
use crate::agent::gate::Facts;
use crate::base::error::Result;
use crate::base::text::quoted;
use crate::features::mcp::{self, Offer, found};
use crate::features::providers::ToolSpec;

/// OpenAI takes 128 in a request, and the built-in tools need their places.
const MAX_TOOLS: usize = 90;

pub struct ServerTools {
    pub sent: Vec<ToolSpec>,
    /// The servers whose tools have to be searched for.
    pub searchable: Vec<String>,
    /// For the system prompt.
    pub instructions: String,
}

/// What is left of the budget.
#[derive(Clone, Copy)]
pub struct Room {
    tools: usize,
    bytes: usize,
}

impl Room {
    /// About a quarter of the window, at four bytes to a token.
    pub fn in_window(context_tokens: u32) -> Self {
        Self { tools: MAX_TOOLS, bytes: context_tokens as usize }
    }

    /// Takes all of it or none.
    fn take(&mut self, tools: usize, bytes: usize) -> bool {
        let left = self.tools.checked_sub(tools).zip(self.bytes.checked_sub(bytes));
        left.map(|(tools, bytes)| *self = Self { tools, bytes }).is_some()
    }
}

pub fn of_chat(db: &Connection, facts: &Facts) -> Result<Vec<Offer>> {
    mcp::offered(db, &facts.user, &facts.settings, &facts.chat.options.mcp_servers)
}

pub fn choose(db: &Connection, facts: &Facts, mut room: Room) -> Result<ServerTools> {
    let mut offers = of_chat(db, facts)?;
    offers.retain(|offer| !offer.tools.is_empty());
    let mut chosen =
        ServerTools { sent: Vec::new(), searchable: Vec::new(), instructions: String::new() };
    for Offer { server, instructions, .. } in &offers {
        // They may take half of what is left.
        if (1..room.bytes / 2).contains(&instructions.len()) && room.take(0, instructions.len()) {
            let server = quoted(server);
            chosen.instructions +=
                &format!("\n\nThe MCP server {server} says this about its tools:\n{instructions}");
        }
    }
    let bytes = |tools: &[ToolSpec]| tools.iter().map(size).sum::<usize>();
    let count = offers.iter().map(|offer| offer.tools.len()).sum();
    if { room }.take(count, offers.iter().map(|offer| bytes(&offer.tools)).sum()) {
        chosen.sent = offers.into_iter().flat_map(|offer| offer.tools).collect();
    } else {
        // Small servers are sent whole in half of the room, so that a large one does not hide them.
        let (mut half, mut others) =
            (Room { tools: room.tools / 2, bytes: room.bytes / 2 }, Vec::new());
        offers.sort_by_cached_key(|offer| bytes(&offer.tools));
        for Offer { server, tools, .. } in offers {
            let (count, bytes) = (tools.len(), bytes(&tools));
            if half.take(count, bytes) && room.take(count, bytes) {
                chosen.sent.extend(tools);
            } else {
                chosen.searchable.push(server);
                others.extend(tools);
            }
        }
        let mut wanted = found::newest_first(db, &facts.owned)?;
        wanted.retain(|alias| {
            others.iter().any(|tool| tool.name == *alias && room.take(1, size(tool)))
        });
        chosen.sent.extend(others.into_iter().filter(|tool| wanted.contains(&tool.name)));
    }
    chosen.sent.iter_mut().for_each(|tool| schemas::with_portable_names(&mut tool.parameters));
    Ok(chosen)
}

fn size(tool: &ToolSpec) -> usize {
    tool.name.len() + tool.description.len() + tool.parameters.to_string().len()
}

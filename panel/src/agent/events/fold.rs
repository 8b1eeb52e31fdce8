//! Applies events to the stored messages, so that the database always matches `last_event`.

use rusqlite::Connection;

use super::Event;
use crate::base::error::Result;
use crate::features::chats::{Part, ToolUse, tree};

pub fn store(db: &Connection, event: &Event) -> Result<()> {
    match event {
        Event::Text { message, text } => {
            tree::append_part(db, *message, Part::Text { text: text.clone() })
        }
        Event::Reasoning { message, text } => {
            tree::append_part(db, *message, Part::Reasoning { text: text.clone() })
        }
        Event::TextWasReasoning { message } => tree::turn_text_into_reasoning(db, *message),
        Event::Part { message, part } => tree::append_part(db, *message, part.clone()),
        Event::ToolCall { message, call, tool, arguments } => {
            let tool = ToolUse {
                call: call.clone(),
                tool: tool.clone(),
                arguments: arguments.clone(),
                ..ToolUse::default()
            };
            tree::append_part(db, *message, Part::Tool(Box::new(tool)))
        }
        Event::ToolStarted { message, call, queue_position, waiting_for } => {
            tree::update_call(db, *message, call, |tool| {
                tool.started = true;
                (tool.queue_position, tool.waiting_for) = (*queue_position, *waiting_for);
            })
        }
        Event::ToolOutput { message, call, text } => {
            tree::update_call(db, *message, call, |tool| tool.live_output.push_str(text))
        }
        Event::ToolResult { message, call, result, .. } => {
            tree::update_call(db, *message, call, |tool| {
                (tool.queue_position, tool.waiting_for) = (None, None);
                tool.live_output.clear();
                tool.result = Some(result.clone());
            })
        }
        Event::Subagent { event } => store(db, event),
        // The rest only announce what their own transaction has written.
        _ => Ok(()),
    }
}

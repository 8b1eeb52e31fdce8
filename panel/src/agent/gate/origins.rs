//! Finds where each target of a question came from. This informs the person, and allows nothing.

use rusqlite::Connection;

use super::facts::Facts;
use super::grants::{self, Allowed};
use super::question::{AskedTarget, Origin, Question};
use super::targets::{Target, Targets};
use super::{prose, rules};
use crate::base::error::Result;
use crate::base::text;
use crate::features::chats::heard::{self, Heard, Source};
use crate::features::mcp::ToolName;

const MAX_TRACED: usize = 30;
const MAX_SEARCHED_BYTES: usize = 2 << 20;
const MAX_SHOWN_CHARS: usize = 300;

pub fn trace(db: &Connection, facts: &Facts, question: &mut Question) -> Result<()> {
    let Targets { mut all, prose } = Targets::of(&question.arguments);
    all.retain(|target| !["true", "false", "null", "[]", "{}", ""].contains(&&*target.value));
    // So that padding a call with plain values cannot push its addresses off the card.
    all.sort_by_key(|target| !target.in_prose && !prose::is_address(&target.value));
    question.untraced = all.len().saturating_sub(MAX_TRACED);
    question.prose = prose.into_iter().take(MAX_TRACED).collect();

    let (mut heard, is_all) = heard::newest(db, &facts.owned, MAX_SEARCHED_BYTES)?;
    let instructions = [&facts.user.preferences.instructions, &facts.chat.options.instructions];
    heard.extend(instructions.map(|text| Heard { text: text.clone(), source: Source::Person }));
    let granted = grants::matching(db, &facts.owned, question)?;
    for Target { place, value, in_prose } in all.into_iter().take(MAX_TRACED) {
        let said_by = |source: Source| {
            let (from_there, value) = (heard.iter().filter(move |it| it.source == source), &value);
            from_there.filter(move |it| prose::has_whole(&it.text, value))
        };
        let is_allowed = |allowed: &Allowed| matches!(allowed, Allowed::Same(targets) if targets.all.iter().any(|it| it.value == value && it.place == place));
        let origin = match said_by(Source::Person).map(|it| rules::is_pasted(&it.text)).min() {
            Some(false) => Origin::Typed,
            _ if granted.iter().any(is_allowed) => Origin::Allowed,
            Some(true) => Origin::Pasted,
            None if said_by(Source::Shared).next().is_some() => Origin::Shared,
            None if said_by(Source::Recording).next().is_some() => Origin::Recording,
            None => match first_result(&heard, &value) {
                Some(tool) => {
                    let mcp = ToolName::of_alias(db, tool)?.map(|(name, _)| name);
                    Origin::Result { tool: tool.into(), mcp }
                }
                None if is_all => Origin::MadeUp,
                None => Origin::Unknown,
            },
        };
        let value = text::clip(&value, MAX_SHOWN_CHARS).into_owned();
        question.targets.push(AskedTarget { place, value, in_prose, origin });
    }
    Ok(())
}

/// A result that only repeats what the model sent is not where the value came from.
fn first_result<'a>(newest_first: &'a [Heard], value: &str) -> Option<&'a str> {
    let holds = |text: &str| {
        text.match_indices(value).any(|(at, _)| {
            let before = &text[..at];
            (!before.ends_with(|c: char| c.is_ascii_alphanumeric()) || before.ends_with("\\n"))
                && !text[at + value.len()..].starts_with(|c: char| c.is_ascii_alphanumeric())
        })
    };
    let mut calls = newest_first.iter().rev().filter_map(|it| match &it.source {
        Source::Call { tool, arguments } => Some((tool, arguments, &it.text)),
        _ => None,
    });
    let (tool, arguments, _) =
        calls.find(|(_, arguments, text)| holds(arguments) || holds(text))?;
    (!holds(arguments)).then_some(tool)
}

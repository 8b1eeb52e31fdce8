//! Token counts without a tokenizer.

use super::{Item, ToolSpec};

pub const IMAGE_TOKENS: u32 = 1200;
const ITEM_TOKENS: u32 = 8;

/// Errs high for prose: a token for 3.5 ASCII characters, and one for any other character.
pub fn tokens(text: &str) -> u32 {
    if text.is_ascii() {
        return (text.len() * 2).div_ceil(7) as u32;
    }
    let ascii = text.bytes().filter(u8::is_ascii).count();
    ((ascii * 2).div_ceil(7) + text.chars().count() - ascii) as u32
}

pub fn tool_tokens(tool: &ToolSpec) -> u32 {
    tokens(&tool.name) + tokens(&tool.description) + tokens(&tool.parameters.to_string())
}

pub fn item_tokens(item: &Item) -> u32 {
    ITEM_TOKENS
        + match item {
            Item::User { text, images } => tokens(text) + IMAGE_TOKENS * images.len() as u32,
            Item::Assistant { text, calls, .. } => {
                let arguments =
                    calls.iter().map(|call| ITEM_TOKENS + tokens(&call.arguments.to_string()));
                tokens(text) + arguments.sum::<u32>() + result_tokens(item)
            }
        }
}

pub fn result_tokens(item: &Item) -> u32 {
    let Item::Assistant { calls, .. } = item else { return 0 };
    calls
        .iter()
        .map(|call| ITEM_TOKENS + tokens(&call.output) + IMAGE_TOKENS * call.images.len() as u32)
        .sum()
}

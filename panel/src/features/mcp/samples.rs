//! What a README leaves for its reader to fill in: blanks, and paths on somebody's own computer.

/// The one folder in which a server can keep anything.
const DATA: &str = "/data";
const BLANK_WORDS: [&str; 4] = ["placeholder", "changeme", "replaceme", "redacted"];
/// These are in real names too, so they count only alone, or beside one of the words after them.
const PROMPTS: [&str; 4] = ["here", "replace", "insert", "todo"];
const PROMPTED: [&str; 9] =
    ["key", "token", "secret", "password", "id", "url", "me", "this", "with"];
/// A longer text is a sentence, in which those are ordinary words.
const MAX_BLANK_WORDS: usize = 16;
const SAMPLE_FOLDERS: [&str; 6] = ["/path/to/", "/users/", "/home/", "/your/", "/some/", "~/"];
const SCRIPTS: [&str; 7] = ["js", "mjs", "cjs", "ts", "py", "sh", "jar"];

/// Such as `<TOKEN>`, `${input:key}`, `xoxb-your-bot-token`, `API_KEY_HERE` or `sk-...`.
pub fn is_blank(value: &str) -> bool {
    let text = value.trim().to_ascii_lowercase();
    let has_pair = |open: &str, close: char| {
        text.split_once(open).is_some_and(|(_, rest)| {
            let name = rest.split_once(close).map_or("", |(name, _)| name);
            let is_in_name = |c: char| c.is_alphanumeric() || " _-:.".contains(c);
            !name.is_empty() && name.chars().all(is_in_name)
        })
    };
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).collect();
    let is_prompt = words.len() == 1
        || words.last() == Some(&"here")
        || words.iter().any(|word| PROMPTED.contains(word));
    let is_stand_in = |word: &&str| {
        BLANK_WORDS.contains(word)
            || (is_prompt && PROMPTS.contains(word))
            || (word.starts_with("your") && word.chars().all(char::is_alphabetic))
            || (word.len() >= 3 && word.chars().all(|c| c == 'x'))
    };
    let is_short = text.split_whitespace().count() <= 3 && words.len() <= MAX_BLANK_WORDS;
    [("<", '>'), ("${", '}'), ("{{", '}')].into_iter().any(|(open, close)| has_pair(open, close))
        || (is_short && words.iter().any(is_stand_in))
        || (is_short && ["...", "…", "****"].iter().any(|end| text.ends_with(end)))
}

/// Where a sample path is in the sandbox. A script stays as it is, so that the error names it.
pub fn in_data_folder(value: &str) -> Option<String> {
    let path = value.replace('\\', "/");
    let lower = path.to_ascii_lowercase();
    let is_sample = lower.get(1..3) == Some(":/") && !lower.contains("//")
        || SAMPLE_FOLDERS.iter().any(|folder| lower.starts_with(folder))
        || (!lower.contains(' ') && !lower.contains("//") && lower.contains("path/to/"))
        || lower.starts_with("${workspacefolder}");
    if !is_sample || lower.starts_with('-') || lower.starts_with("/mnt/") {
        return None;
    }
    let name = path.rsplit('/').next().unwrap_or_default();
    match name.rsplit_once('.') {
        Some((_, extension)) if SCRIPTS.contains(&extension) => None,
        Some(_) => Some(format!("{DATA}/{name}")),
        None => Some(DATA.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_are_told_from_real_values() {
        for blank in [
            "<YOUR_KEY>",
            "Bearer ${input:token}",
            "{{key}}",
            "xoxb-your-bot-token",
            "API_KEY_HERE",
            "TODO",
            "REPLACE_ME",
            "--key=insert-it",
            "yourApiKey",
            "ghp_xxxxxxxx",
            "sk-...",
            "https://your-company.example",
            r#"{"Authorization": "Bearer <token>"}"#,
        ] {
            assert!(is_blank(blank), "{blank}");
        }
        for real in [
            "xoxb-17653672481-pDjW",
            "sphere-3Xx9",
            "true",
            "microsoft-todo-mcp-server",
            "--allow-insert",
            "/data/todo.db",
            "Tell your user what is here",
        ] {
            assert!(!is_blank(real), "{real}");
        }
    }

    #[test]
    fn sample_paths_lead_into_the_data_folder() {
        for (sample, meant) in [
            ("/path/to/custom/memory.jsonl", Some("/data/memory.jsonl")),
            ("/Users/username/Desktop", Some("/data")),
            (r"C:\Users\me\notes.db", Some("/data/notes.db")),
            ("path/to/git/repo", Some("/data")),
            ("/path/to/server/index.js", None),
            ("/mnt/handbook", None),
            ("https://a.example/path/to/page", None),
        ] {
            assert_eq!(in_data_folder(sample).as_deref(), meant, "{sample}");
        }
    }
}

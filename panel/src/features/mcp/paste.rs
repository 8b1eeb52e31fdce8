//! Reads the `mcpServers` JSON that READMEs and other clients' settings hold.

use serde_json::{Map, Value};

use super::form::{SecretChanges, ServerForm};
use super::package::Program;
use super::samples;
use crate::base::error::{Error, Result};
use crate::store::secrets::Secret;

const MAX_BYTES: usize = 256 << 10;
/// The parser recurses, and nesting cannot be deeper than there are brackets.
const MAX_BRACKETS: usize = 400;
const WRAPPERS: [&str; 4] = ["mcpServers", "mcp", "servers", "context_servers"];
const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];

/// What other clients add, such as lists of tools to approve unasked, is ignored.
pub fn parse(text: &str) -> Result<Vec<ServerForm>> {
    if text.len() > MAX_BYTES || text.matches(['{', '[']).count() > MAX_BRACKETS {
        return Err(Error::TooLarge("That is too much at once. Paste fewer servers.".into()));
    }
    let mut document = &read(text)?;
    while let Some(inner) =
        WRAPPERS.iter().find_map(|key| document.get(key).filter(|inner| !is_server(inner)))
    {
        document = inner;
    }
    let named = document.as_object().filter(|named| named.values().any(is_server));
    let named = named.ok_or_else(|| {
        Error::invalid(
            r#"No named server was found. Paste something like {"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}."#,
        )
    })?;
    named
        .iter()
        .map(|(name, entry)| form(name, entry).map_err(|error| about(name, error)))
        .collect()
}

/// Says which server an error is about.
pub fn about(name: &str, error: Error) -> Error {
    match error {
        Error::Invalid(why) => {
            Error::Invalid(format!("Nothing was added, because of {name}. {why}"))
        }
        other => other,
    }
}

fn read(text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let unfenced = text.strip_prefix("```").and_then(|rest| rest.split_once('\n'));
    let text = unfenced.map_or(text, |(_, rest)| rest.trim_end_matches('`'));
    // A README often shows only the entry to add, without the braces around it.
    json5::from_str(text).or_else(|error| {
        json5::from_str(&format!("{{{text}\n}}")).map_err(|_| {
            Error::Invalid(format!("That is not JSON: {error}. Check its brackets and quotes."))
        })
    })
}

fn is_server(entry: &Value) -> bool {
    URL_KEYS.iter().chain(&["command"]).any(|key| entry[key].is_string())
}

fn form(name: &str, entry: &Value) -> Result<ServerForm> {
    let args = match &entry["args"] {
        Value::Null => None,
        Value::Array(args) => {
            Some(args.iter().map(|it| scalar(it).map(in_sandbox)).collect::<Result<_>>()?)
        }
        _ => return Err(Error::invalid("Its `args` must be a list.")),
    };
    let mut form = ServerForm {
        name: Some(name.to_owned()),
        url: URL_KEYS.iter().find_map(|key| entry[key].as_str()).map(str::to_owned),
        ..ServerForm::default()
    };
    if form.url.is_some() {
        form.headers = secrets(&entry["headers"])?;
    } else {
        form.command = entry["command"].as_str().map(str::to_owned);
        (form.args, form.env) = (args, secrets(&entry["env"])?);
        // That of another computer would hide the sandbox's programs.
        form.env.remove("PATH");
        for value in form.env.values_mut().flatten() {
            *value = Secret::new(in_sandbox(value.expose().to_owned()));
        }
        unbridge(&mut form);
    }
    check_filled_in(&form)?;

    // Where the README left a blank, each person is asked to fill it in.
    let blanks = [&mut form.env, &mut form.headers].into_iter().flat_map(|secrets| {
        secrets
            .extract_if(.., |_, value| {
                value.as_ref().is_some_and(|it| samples::is_blank(it.expose()))
            })
            .map(|(name, _)| name)
    });
    form.settings.insert("personal".into(), blanks.collect());
    form.settings.insert("enabled".into(), (entry["disabled"] != true).into());
    Ok(form)
}

/// `mcp-remote` is a bridge for clients that speak only stdio. Bulkhead connects by itself.
fn unbridge(form: &mut ServerForm) -> Option<()> {
    let program = Program::parse(form.command.as_ref()?, form.args.as_ref()?).ok()?;
    program.package.filter(|package| package.name() == "mcp-remote")?;
    let url = program.args.iter().find(|argument| argument.starts_with("http"))?;
    for pair in program.args.windows(2).filter(|pair| pair[0] == "--header") {
        let Some((name, value)) = pair[1].split_once(':') else { continue };
        let value = form.env.iter().fold(value.to_owned(), |value, (variable, secret)| {
            value.replace(&format!("${{{variable}}}"), secret.as_ref().map_or("", Secret::expose))
        });
        form.headers.insert(name.to_owned(), Some(Secret::new(value)));
    }
    (form.url, form.command, form.args) = (Some(url.clone()), None, None);
    form.env.clear();
    Some(())
}

fn secrets(entries: &Value) -> Result<SecretChanges> {
    let none = Map::new();
    let entries = if entries.is_null() { Some(&none) } else { entries.as_object() };
    let entries = entries.ok_or_else(|| Error::invalid("`env` and `headers` must be objects."))?;
    entries
        .iter()
        .map(|(name, value)| Ok((name.clone(), Some(Secret::new(scalar(value)?)))))
        .collect()
}

fn scalar(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(Error::invalid("Each argument, variable and header must be text.")),
    }
}

/// Nobody can be asked for a part of a command or an address, so the admin has to fill that in.
fn check_filled_in(form: &ServerForm) -> Result<()> {
    let words = form.args.iter().flatten().chain(&form.url);
    match words.filter(|word| !word.contains([' ', '\n'])).find(|word| samples::is_blank(word)) {
        // The word is not repeated, as the rest of it may be a real password.
        Some(_) => Err(Error::invalid(
            "Its `args` or `url` still holds a blank, such as YOUR_KEY or <token>. Put the real \
             value there; passwords and keys in it are stored encrypted.",
        )),
        None => Ok(()),
    }
}

fn in_sandbox(value: String) -> String {
    samples::in_data_folder(&value).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn only(text: &str) -> ServerForm {
        let mut forms = parse(text).unwrap();
        assert_eq!(forms.len(), 1, "{text}");
        forms.remove(0)
    }

    #[test]
    fn every_usual_wrapping_gives_the_same_server() {
        let entry =
            r#""time": { "command": "uvx", /* local */ "args": ["mcp-server-time", 1,], },"#;
        for text in [
            entry.to_owned(),
            format!("{{{entry}}}"),
            format!("\u{feff}{{\r\n// mine\r\n\"mcpServers\": {{{entry}}}, \"theme\": 1}}\r\n"),
            format!("```json\n{{\"mcp\": {{\"inputs\": [], \"servers\": {{{entry}}}}}}}\n```"),
            format!("\"mcpServers\": {{{entry}}}"),
        ] {
            let form = only(&text);
            assert_eq!((form.name.unwrap(), form.command.unwrap()), ("time".into(), "uvx".into()));
            assert_eq!(form.args.unwrap(), ["mcp-server-time", "1"]);
        }
    }

    #[test]
    fn blanks_become_personal_secrets() {
        let form = only(
            r#"a: {command: "x", env: {A: "<YOUR_KEY>", B: "${input:b}", C: 5, PATH: "/Users/me/bin", D: "your-key"}}"#,
        );
        assert_eq!(form.settings["personal"], json!(["A", "B", "D"]));
        assert_eq!(Vec::from_iter(form.env.keys()), ["C"]);
    }

    #[test]
    fn a_bridge_becomes_its_remote_server() {
        let form = only(
            r#"a: {command: "npx", env: {T: "t0"},
                   args: ["mcp-remote@latest", "https://a.example/sse", "--header", "X-Key:${T}"]}"#,
        );
        assert_eq!((form.url.as_deref(), form.command), (Some("https://a.example/sse"), None));
        assert_eq!(form.headers["X-Key"].as_ref().unwrap().expose(), "t0");
    }

    #[test]
    fn anything_else_is_refused_with_its_cause() {
        let deep = "[".repeat(MAX_BRACKETS);
        for (text, cause) in [
            ("", "No named server"),
            (r#"{"command": "npx"}"#, "No named server"),
            ("{\"a\": {\n\"command\" 1}}", "line 2"),
            (r#"{"a": {"command": "x", "args": "b"}}"#, "because of a"),
            (r#"{"a": {"command": "x", "args": ["--key=YOUR_KEY"]}}"#, "still holds a blank"),
            (&deep, "not JSON"),
            (&deep.repeat(100), "too much"),
        ] {
            let error = parse(text).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}

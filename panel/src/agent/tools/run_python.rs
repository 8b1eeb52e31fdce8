use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::json;

use super::arguments;
use super::context::Context;
use super::shell::{self, Shell};
use super::tool::{Spec, Tool};
use super::watch::Watch;
use crate::agent::gate::{Action, Facts, Group};
use crate::base::cpu;
use crate::base::error::Result;
use crate::base::text;
use crate::exec::CommandOutput;
use crate::features::chats::{Table, ToolResult, images};
use crate::features::computers::Program;
use crate::features::computers::programs::Keep;
use crate::features::providers::Image;

// The kernel keeps within these, but the code that it runs can make it say anything.
const MAX_SHOWN_BYTES: usize = 16 << 20;
const MAX_FIGURES: usize = 8;
const MAX_TABLES: usize = 4;
const MAX_ROWS: usize = 50;
const MAX_COLUMNS: usize = 30;
const MAX_CELL_CHARS: usize = 100;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunPython {
    #[serde(deserialize_with = "arguments::code")]
    code: String,
    timeout_seconds: Option<f64>,
}

/// What `cell.py` prints on stdout.
#[derive(Default, Deserialize)]
struct Shown {
    /// In base64.
    figures: Vec<String>,
    tables: Vec<Table>,
}

impl Tool for RunPython {
    const NAME: &str = "run_python";
    const GROUP: Group = Group::Commands;

    fn spec(facts: &Facts) -> Spec {
        let lasts = if facts.commands_last() {
            "Variables last between calls."
        } else {
            "Each call starts anew."
        };
        let mut description = format!(
            "Run Python as in a notebook, with run_command's files and limits. {lasts} The user sees \
             figures and a last data frame."
        );
        if !facts.host.python_modules.is_empty() {
            description += &format!(" Has {}.", facts.host.python_modules.join(", "));
        }
        let properties =
            json!({ "code": { "type": "string" }, "timeout_seconds": { "type": "integer" } });
        Spec::new(description, &["code"], properties)
    }

    fn action(&self) -> Action<'_> {
        Action::RunCommand
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        let shell = Shell::new(context, self.timeout_seconds);
        let (mut watch, mut json) = (Watch::new(&context.host), Vec::new());
        let listen = |output| {
            watch.show(match output {
                CommandOutput::Stderr(text) => CommandOutput::Stdout(text),
                CommandOutput::Stdout(more) => {
                    json.extend(more.iter().take(MAX_SHOWN_BYTES - json.len()));
                    CommandOutput::Stdout(Default::default())
                }
                other => other,
            })
        };
        let program = Program::python(&shell::name(context), &self.code);
        let report = shell.run(program, Keep::Nothing, listen).await?;
        let (figures, tables) = cpu::run(move || read_shown(&json)).await?;

        let note = match figures.len() {
            0 => None,
            1 => Some("The user sees the figure.".into()),
            count => Some(format!("The user sees the {count} figures.")),
        };
        let report = shell.advise(report).with_output(watch).with_notes(note);
        let mut result = ToolResult { tables, ..report.into() };
        for figure in figures {
            let chat = context.workspace.chat().clone();
            let stored = context.host.core.db.write(move |db| images::store(db, &chat, &figure));
            result.images.push(stored.await?);
        }
        Ok(result)
    }
}

fn read_shown(json: &[u8]) -> (Vec<Image>, Vec<Table>) {
    let Shown { figures, tables } = serde_json::from_slice(json).unwrap_or_default();
    let image = |figure| images::showable(BASE64_STANDARD.decode(figure).ok()?.into());
    let cells = |cells: &Vec<String>| {
        cells.iter().take(MAX_COLUMNS).map(|cell| text::head(cell, MAX_CELL_CHARS).into()).collect()
    };
    let table = |table: Table| Table {
        columns: cells(&table.columns),
        rows: table.rows.iter().take(MAX_ROWS).map(cells).collect(),
        ..table
    };
    (
        figures.into_iter().take(MAX_FIGURES).filter_map(image).collect(),
        tables.into_iter().take(MAX_TABLES).map(table).collect(),
    )
}

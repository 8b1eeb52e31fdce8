//! The words and variables with which a stdio server is started.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::launch::{Launch, masked_words};
use super::package::{Installed, Program};
use crate::base::error::{Error, Result};
use crate::exec::Manager;
use crate::exec::bundles::Bundle;
use crate::store::secrets::Secret;

/// Lets a package keep data beside its code.
static BESIDE_CODE: LazyLock<Bundle> = LazyLock::new(|| {
    Bundle::built_in(&[
        ("preload.cjs", include_str!("beside_code/preload.cjs")),
        ("sitecustomize.py", include_str!("beside_code/sitecustomize.py")),
    ])
});

pub struct Invocation {
    /// The program that is meant, with any secret masked.
    pub program: String,
    /// execd records these, so they hold no secret.
    pub argv: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    pub helpers: Option<Bundle>,
}

impl Invocation {
    pub fn new(
        whole: &Launch,
        installed: Option<&Installed>,
        mut env: BTreeMap<String, Secret>,
    ) -> Result<Self> {
        let Launch::Stdio { command, args } = whole else { return Err(Error::Internal) };
        let Program { package, command, args } = Program::parse(command, args)?;
        let command = match (&package, installed, command) {
            (Some(_), None, _) => return Err(Error::invalid("its package is not installed yet")),
            (Some(package), Some(installed), None) => {
                package.default_command(&installed.commands)?.into()
            }
            (.., command) => command.unwrap_or_default(),
        };
        let helpers = package.as_ref().map(|package| {
            let (name, ours, between) = match package.manager {
                Manager::Npm => ("NODE_OPTIONS", "--require=/helpers/preload.cjs", " "),
                Manager::Pip => ("PYTHONPATH", "/helpers", ":"),
            };
            let theirs = env.get(name).map(|it| format!("{between}{}", it.expose()));
            env.insert(name.into(), Secret::new(format!("{ours}{}", theirs.unwrap_or_default())));
            BESIDE_CODE.clone()
        });
        let words: Vec<_> = [&command].into_iter().chain(&args).map(String::as_str).collect();
        let masked = masked_words(&words, &Program::package_name(whole));
        let program = masked.first().cloned().unwrap_or_default();
        Ok(Self { program, argv: without_secrets(&words, masked, &mut env), env, helpers })
    }
}

/// A word with a secret goes in a variable, which execd does not record, and a shell puts it back.
fn without_secrets(
    words: &[&str],
    masked: Vec<String>,
    env: &mut BTreeMap<String, Secret>,
) -> Vec<String> {
    if masked == words {
        return masked;
    }
    let mut script = "exec".to_owned();
    for (at, (word, shown)) in words.iter().zip(&masked).enumerate() {
        let mut name = at.to_string();
        if word != shown {
            name = format!("BULKHEAD_ARGUMENT_{at}");
            env.insert(name.clone(), Secret::new((*word).to_owned()));
        }
        script += &format!(" \"${{{name}}}\"");
    }
    ["bash", "--norc", "-c", &script].map(String::from).into_iter().chain(masked).collect()
}

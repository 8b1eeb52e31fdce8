//! The words and variables with which a stdio server is started.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::launch::{Harmless, Launch, masked_words};
use super::package::{Installed, Program};
use crate::base::error::{Error, Result};
use crate::base::text::shell_word;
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

/// Any argument may be a password, so they travel in a variable, which execd does not record.
const RUN_WORDS: &str = r#"eval "set -- $BULKHEAD_WORDS"; unset BULKHEAD_WORDS; exec -- "$@""#;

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
        let program =
            masked_words(&[&command], &Harmless { words: 0, ..Program::harmless(whole) }).concat();
        if args.is_empty() && program == command {
            return Ok(Self { program, argv: vec![command], env, helpers });
        }
        let mut words: Vec<_> =
            [&command].into_iter().chain(&args).map(|it| shell_word(it)).collect();
        // To ODBC this is the password, and bash puts its folder there.
        words.extend(env.get("PWD").map(|it| format!("; export PWD={}", shell_word(it.expose()))));
        env.insert("BULKHEAD_WORDS".into(), Secret::new(words.join(" ")));
        // By its path, since the server may have a `PATH` of its own.
        let argv = ["/bin/bash", "--norc", "-c", RUN_WORDS, &program].map(String::from).into();
        Ok(Self { program, argv, env, helpers })
    }
}

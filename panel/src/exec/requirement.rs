//! One package to install: a name in the index, and nothing that could point anywhere else.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::text;

const MAX_BYTES: usize = 500;
/// Both installers take a name that ends like this for a file.
const ARCHIVES: [&str; 9] =
    [".whl", ".zip", ".tar", ".tgz", ".tbz", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Manager {
    Pip,
    Npm,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    name: String,
    spec: String,
    hashes: Vec<String>,
}

impl Manager {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pip => "pip",
            Self::Npm => "npm",
        }
    }
}

impl Requirement {
    /// As in `pandas[excel]>=2; python_version > "3.9"` or `@scope/name@^1.2`.
    pub fn parse(manager: Manager, text: &str) -> Result<Self> {
        let spec = text.trim();
        let name = match manager {
            Manager::Pip => python_name(spec),
            Manager::Npm => npm_name(spec),
        };
        let is_archive = |it: &str| ARCHIVES.iter().any(|end| it.to_lowercase().ends_with(end));
        match name {
            Some(name) if spec.len() <= MAX_BYTES && !is_archive(name) && !is_archive(spec) => {
                Ok(Self { name: normal_name(manager, name), spec: spec.into(), hashes: Vec::new() })
            }
            _ => Err(Error::Invalid(format!(
                "{:?} is not a package of the index. Give a name with an optional version, as in \
                 {}; no address, path, repository or option.",
                text::head(spec, 80),
                if manager == Manager::Pip { "pandas>=2" } else { "lodash@4" },
            ))),
        }
    }

    /// Adds a SHA-256 digest, in hexadecimal, that pip will hold the download to.
    pub fn allow_hash(&mut self, digest: &str) -> Result<()> {
        if digest.len() != 64 || !digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Error::invalid("A hash must be sha256: and 64 hexadecimal digits."));
        }
        self.hashes.push(digest.into());
        Ok(())
    }

    /// In the one spelling that the index knows it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn spec(&self) -> &str {
        &self.spec
    }

    /// For a requirements file.
    pub(super) fn line(&self) -> String {
        let hashes = self.hashes.iter().map(|digest| format!(" --hash=sha256:{digest}"));
        format!("{}{}\n", self.spec, hashes.collect::<String>())
    }
}

pub(super) fn normal_name(manager: Manager, name: &str) -> String {
    match manager {
        Manager::Pip => name.to_lowercase().replace(['_', '.'], "-"),
        Manager::Npm => name.into(),
    }
}

fn only(text: &str, punctuation: &str) -> bool {
    text.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphanumeric()) && only(text, "._-")
}

fn python_name(spec: &str) -> Option<&str> {
    let (package, marker) = spec.split_once(';').unwrap_or((spec, ""));
    let name_end = package.find(['[', '(', '<', '>', '=', '!', '~']).unwrap_or(package.len());
    let (name, version) = (package[..name_end].trim_end_matches(' '), &package[name_end..]);
    // In a requirements file, a word that starts with a dash is an option.
    let plain = only(version, " ._-,*+!<>=~()[]") && only(marker, " ._-,*!<>=~()'\"");
    (is_name(name) && plain && !spec.contains(" -")).then_some(name)
}

fn npm_name(spec: &str) -> Option<&str> {
    let at = spec.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
    let (name, range) = at.map_or((spec, ""), |at| (&spec[..at], &spec[at + 1..]));
    let named = match name.strip_prefix('@') {
        Some(scoped) => scoped.split_once('/').is_some_and(|(a, b)| is_name(a) && is_name(b)),
        None => is_name(name),
    };
    (named && only(range, " .-+*^~<>=|") && !range.trim_start().starts_with('.')).then_some(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Manager::{Npm, Pip};
    use super::*;

    #[test]
    fn names_and_versions_pass() {
        for (manager, spec, name) in [
            (Pip, " Python_Docx ", "python-docx"),
            (Pip, "pandas[excel,plot] >=2.1, <3", "pandas"),
            (Pip, "a==1.0+cpu ; sys_platform != 'win32'", "a"),
            (Npm, "lodash", "lodash"),
            (Npm, "@scope/a.js@>=1.2 <2 || 3.x", "@scope/a.js"),
            (Npm, "a@latest", "a"),
        ] {
            assert_eq!(Requirement::parse(manager, spec).unwrap().name(), name);
        }
    }

    #[test]
    fn what_points_elsewhere_is_refused() {
        let both = ["", ".", "./a", "/a", "~/a", "-e", "--pre", "a b", "a/b", "a\nb", "a.tar.gz"];
        let pip = ["a @ https://a.test/a", "git+ssh://a.test", "a==1 --pre", "a; -r x", "a[x].whl"];
        let npm =
            ["a@npm:b", "a@file:.", "a@..", "a@x/y", "a@b.tgz", "@a", "@a/../b", "github:a/b"];
        let refused = |manager, spec| Requirement::parse(manager, spec).is_err();
        for spec in both.iter().chain(&pip).chain(&["a==${HOME}", "a.WHL"]) {
            assert!(refused(Pip, spec), "{spec}");
        }
        for spec in both.iter().chain(&npm) {
            assert!(refused(Npm, spec), "{spec}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_accepted_line_has_no_option_address_or_break(text in "a?[-a@/:;=\\\\ \\n\\t$#é]{0,6}") {
            if let Ok(requirement) = Requirement::parse(Pip, &text) {
                let spec = requirement.spec();
                prop_assert!(!spec.contains(['@', '/', ':', '\\', '\n', '$', '#']));
                prop_assert!(spec.split_whitespace().all(|word| !word.starts_with('-')));
            }
        }
    }
}

//! Paths inside a workspace or bundle.

use std::fmt;

pub const MAX_PATH_BYTES: usize = 4000;
const MAX_NAME_BYTES: usize = 255;

/// A relative path with no `.`, `..` or empty name. The empty path is the top folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkspacePath(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidPath {
    #[error("the path must be relative to the workspace, such as data/report.csv")]
    Absolute,
    #[error("the path cannot contain \"..\"; name the file from the top of the workspace")]
    Parent,
    #[error("the path cannot contain a NUL character")]
    Nul,
    #[error("a file or folder name is limited to {MAX_NAME_BYTES} bytes; choose a shorter one")]
    NameTooLong,
    #[error("a path is limited to {MAX_PATH_BYTES} bytes; use fewer or shorter folders")]
    TooLong,
}

impl WorkspacePath {
    /// Accepts harmless spellings (`./a`, `a//b`, `a/`) and stores the plain one.
    pub fn parse(text: &str) -> Result<Self, InvalidPath> {
        if text.len() > MAX_PATH_BYTES {
            return Err(InvalidPath::TooLong);
        }
        if text.starts_with('/') {
            return Err(InvalidPath::Absolute);
        }
        let mut names = Vec::new();
        for name in text.split('/') {
            match name {
                "" | "." => {}
                ".." => return Err(InvalidPath::Parent),
                _ if name.contains('\0') => return Err(InvalidPath::Nul),
                _ if name.len() > MAX_NAME_BYTES => return Err(InvalidPath::NameTooLong),
                _ => names.push(name),
            }
        }
        Ok(Self(names.join("/")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    /// The last name; empty for the top folder.
    pub fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }
}

impl fmt::Display for WorkspacePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn names_that_people_use_are_kept() {
        for name in ["中文报告 (最终版).txt", "a#b?c%.txt", ".gitignore", "a..b/...", "a\\b"]
        {
            assert_eq!(WorkspacePath::parse(name).unwrap().as_str(), name);
        }
        assert_eq!(WorkspacePath::parse("./a//b/").unwrap().as_str(), "a/b");
    }

    #[test]
    fn each_refusal_names_its_cause() {
        assert_eq!(WorkspacePath::parse("/a"), Err(InvalidPath::Absolute));
        assert_eq!(WorkspacePath::parse("a/../b"), Err(InvalidPath::Parent));
        assert_eq!(WorkspacePath::parse("a\0"), Err(InvalidPath::Nul));
        assert_eq!(WorkspacePath::parse(&"n".repeat(256)), Err(InvalidPath::NameTooLong));
        assert_eq!(WorkspacePath::parse(&"n/".repeat(2001)), Err(InvalidPath::TooLong));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_accepted_path_only_descends(text in "[./a\\x00é]{0,12}") {
            if let Ok(path) = WorkspacePath::parse(&text) {
                let mut components = Path::new(path.as_str()).components();
                prop_assert!(components.all(|part| matches!(part, Component::Normal(_))));
                prop_assert_eq!(WorkspacePath::parse(path.as_str()), Ok(path));
            }
        }
    }
}

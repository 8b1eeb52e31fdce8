//! What to install, from names or from a requirements or lock file.
//!
//! Only names, versions and hashes are taken from a file. The installer never sees the file itself.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::error::{Error, Result};
use crate::exec::{Manager, Requirement};

const MAX_PACKAGES: usize = 2000;

#[derive(Clone, Debug)]
pub struct PackageList {
    pub manager: Manager,
    pub requirements: Vec<Requirement>,
}

/// `package.json`, or `package-lock.json` with its `packages`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NpmFile {
    dependencies: serde_json::Map<String, serde_json::Value>,
    dev_dependencies: serde_json::Map<String, serde_json::Value>,
    packages: Option<BTreeMap<String, NpmLocked>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NpmLocked {
    /// Present if the package is installed under another name.
    name: Option<String>,
    version: String,
    resolved: Option<String>,
    optional: bool,
}

/// `pyproject.toml` has `project`, `pylock.toml` has `packages`, and other lock files `package`.
#[derive(Deserialize)]
struct PythonFile {
    project: Option<PythonProject>,
    packages: Option<Vec<PythonLocked>>,
}

#[derive(Deserialize)]
struct PythonProject {
    #[serde(default)]
    dependencies: Vec<String>,
}

#[derive(Deserialize)]
struct PythonLocked {
    name: String,
    version: Option<String>,
    marker: Option<String>,
    #[serde(flatten)]
    rest: BTreeMap<String, serde::de::IgnoredAny>,
}

impl PackageList {
    pub fn named(manager: Manager, specs: &[impl AsRef<str>]) -> Result<Self> {
        let parsed = specs.iter().map(|spec| Requirement::parse(manager, spec.as_ref()));
        Self::new(manager, parsed.collect::<Result<_>>()?)
    }

    /// The file's name says what it is.
    pub fn from_file(name: &str, text: &str) -> Result<Self> {
        match name.to_lowercase().rsplit_once('.').map_or("", |(_, extension)| extension) {
            "json" => Self::named(Manager::Npm, &npm_specs(parsed(serde_json::from_str(text))?)?),
            "toml" => Self::named(Manager::Pip, &python_specs(parsed(toml::from_str(text))?)?),
            "lock" | "yaml" | "yml" if !name.to_lowercase().starts_with("requirements") => {
                Err(unknown_format())
            }
            _ => Self::new(Manager::Pip, requirements(text)?),
        }
    }

    fn new(manager: Manager, requirements: Vec<Requirement>) -> Result<Self> {
        if !(1..=MAX_PACKAGES).contains(&requirements.len()) {
            return Err(Error::Invalid(format!("Name 1 to {MAX_PACKAGES} packages to install.")));
        }
        Ok(Self { manager, requirements })
    }

    pub fn specs(&self) -> Vec<String> {
        self.requirements.iter().map(|it| it.spec().into()).collect()
    }
}

fn unknown_format() -> Error {
    Error::invalid(
        "That file cannot be read as a list of packages. Use requirements.txt, pyproject.toml, \
         pylock.toml, package.json or package-lock.json; other lock files can be exported as one.",
    )
}

fn parsed<T: DeserializeOwned>(result: Result<T, impl std::fmt::Display>) -> Result<T> {
    result.map_err(|error| Error::Invalid(format!("The file is not valid: {error}")))
}

fn requirements(text: &str) -> Result<Vec<Requirement>> {
    let (mut found, mut entry) = (Vec::new(), String::new());
    for (number, line) in (1..).zip(text.lines().chain([""])) {
        let line = line.split('#').next().unwrap_or_default().trim_end().replace('\t', " ");
        entry += line.strip_suffix('\\').unwrap_or(&line);
        if line.ends_with('\\') {
            continue;
        }
        let entry = std::mem::take(&mut entry);
        if !entry.trim().is_empty() {
            let requirement = with_hashes(&entry);
            found.push(requirement.map_err(|why| Error::Invalid(format!("Line {number}: {why}")))?);
        }
    }
    Ok(found)
}

fn with_hashes(entry: &str) -> Result<Requirement> {
    let mut parts = entry.split(" --hash=sha256:");
    let mut requirement = Requirement::parse(Manager::Pip, parts.next().unwrap_or_default())?;
    parts.try_for_each(|digest| requirement.allow_hash(digest.trim()))?;
    Ok(requirement)
}

fn python_specs(file: PythonFile) -> Result<Vec<String>> {
    let pinned = |PythonLocked { name, version, marker, rest }| {
        let is_elsewhere = ["vcs", "directory", "archive"].iter().any(|it| rest.contains_key(*it));
        let version = version.filter(|_| !is_elsewhere).ok_or_else(|| not_in_index(&name))?;
        Ok(format!("{name}=={version}{}", marker.map(|it| format!("; {it}")).unwrap_or_default()))
    };
    match (file.packages, file.project) {
        (Some(locked), _) => locked.into_iter().map(pinned).collect(),
        (None, Some(project)) => Ok(project.dependencies),
        (None, None) => Err(unknown_format()),
    }
}

/// Of a lock file, what lies directly in `node_modules`. npm adds what is nested or optional.
fn npm_specs(file: NpmFile) -> Result<Vec<String>> {
    let Some(locked) = file.packages else {
        let wanted = file.dependencies.into_iter().chain(file.dev_dependencies);
        let spec = |(name, range): (String, serde_json::Value)| {
            Ok(format!("{name}@{}", range.as_str().ok_or_else(unknown_format)?))
        };
        return wanted.map(spec).collect();
    };
    let mut specs = Vec::new();
    for (path, package) in locked {
        let Some(name) = path.strip_prefix("node_modules/") else { continue };
        // Whatever the registry, its archives have this in their addresses.
        let from_index = package.resolved.is_none_or(|address| address.contains("/-/"));
        if !from_index || package.version.is_empty() {
            return Err(not_in_index(name));
        }
        if !package.optional && package.name.is_none() && !name.contains("/node_modules/") {
            specs.push(format!("{name}@{}", package.version));
        }
    }
    Ok(specs)
}

fn not_in_index(name: &str) -> Error {
    Error::Invalid(format!(
        "The file takes {:?} from an address, a path or a repository. Only packages of the index \
         can be installed.",
        crate::base::text::head(name, 80)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, text: &str) -> Result<String> {
        Ok(PackageList::from_file(name, text)?.specs().join("|"))
    }

    #[test]
    fn each_kind_of_file_gives_names_and_versions() {
        let hash = format!("--hash=sha256:{}", "0".repeat(64));
        let hashed = format!("# all\r\n\r\na==1 \\\r\n  {hash} \\\r\n  {hash}\r\nb\t>=2  # why \\");
        let lock = r#"{"packages": {"": {}, "node_modules/@s/a": {"version": "1.0.0"},
            "node_modules/@s/a/node_modules/b": {"version": "2.0.0"},
            "node_modules/mac": {"version": "1.0.0", "optional": true}}}"#;
        let padded = format!("{}\\{}a", " ".repeat(1 << 20), "\n".repeat(1 << 20));
        for (name, text, expected) in [
            ("requirements.txt", &*hashed, "a==1|b >=2"),
            ("requirements.txt", &*padded, "a"),
            ("REQUIREMENTS.LOCK", "a", "a"),
            ("pyproject.toml", "[project]\ndependencies = ['a>1']", "a>1"),
            (
                "pylock.toml",
                "[[packages]]\nname='a'\nversion='1'\nmarker='os_name==\"nt\"'",
                "a==1; os_name==\"nt\"",
            ),
            (
                "package.json",
                r#"{"dependencies": {"a": "^1"}, "devDependencies": {"b": "2"}}"#,
                "a@^1|b@2",
            ),
            ("package-lock.json", lock, "@s/a@1.0.0"),
        ] {
            assert_eq!(read(name, text).unwrap(), expected);
        }
    }

    #[test]
    fn a_file_cannot_point_anywhere_else() {
        let git =
            r#"{"packages": {"node_modules/a": {"version": "1", "resolved": "git+ssh://a.test"}}}"#;
        for (name, text, cause) in [
            ("r.txt", "a\n--extra-index-url http://a.test", "Line 2"),
            ("r.txt", "-r other.txt", "not a package of the index"),
            ("r.txt", "a==1 --hash=sha256:00 --pre", "64 hexadecimal"),
            ("r.txt", "# nothing", "Name 1 to"),
            ("pylock.toml", "[[packages]]\nname='a'\nversion='1'\nvcs={}", "Only packages"),
            ("package.json", r#"{"dependencies": {"a": "file:.."}}"#, "not a package of the index"),
            ("package-lock.json", git, "Only packages"),
            ("package.json", "{", "not valid"),
            ("uv.lock", "", "exported"),
        ] {
            let error = read(name, text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}

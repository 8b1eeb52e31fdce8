//! Reads a request's path as a kind of package, a name and a file. Nothing else of it is kept.

use percent_encoding::percent_decode_str;
use url::Url;

use super::sources::{Sources, is_at};
use crate::base::target::Target;
use crate::store::settings::Ecosystem;

const MAX_PATH_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 214;
const MAX_VERSION_BYTES: usize = 128;
const MAX_FILE_BYTES: usize = 255;
const PYTHON_SOURCES: [&str; 6] = [".tar.gz", ".zip", ".tar.bz2", ".tar.xz", ".tgz", ".tar"];
pub(super) const METADATA: &str = ".metadata";

#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    pub ecosystem: Ecosystem,
    /// In the one spelling that the index knows it by. Empty for `Part::Greeting`.
    pub name: String,
    pub part: Part,
    /// The address under which it was asked for, unless that is the public Python index.
    pub(super) address: Option<Url>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// What a client asks before any name. The gateway answers it alone.
    Greeting,
    Listing,
    /// What the index says of one version, or of a tag such as `latest`.
    About(String),
    /// The name of a Python file; a version for npm and cargo; for Go, a version and a suffix.
    File(String),
    /// A path in Go's checksum database.
    Checksums(String),
}

impl Sources {
    /// `path` is as it was sent, without its query.
    pub fn read(&self, host: &Target, path: &str) -> Option<Wanted> {
        let path = percent_decode_str(path).decode_utf8().ok()?;
        if path.len() > MAX_PATH_BYTES || !self.has_host(host) {
            return None;
        }
        let all = self.all.iter().flat_map(|source| source.addresses().map(move |it| (source, it)));
        let mut here: Vec<_> = all.filter(|(_, address)| is_at(address, host)).collect();
        // One host may serve several kinds, each under its own path.
        here.sort_by_key(|(_, address)| std::cmp::Reverse(address.path().len()));
        let under_an_address = here.into_iter().find_map(|(source, address)| {
            let top = percent_decode_str(address.path()).decode_utf8().ok()?;
            let (ecosystem, rest) = (source.ecosystem, path.strip_prefix(&*top)?);
            let (name, part) = match ecosystem {
                Ecosystem::Pip => {
                    (python_name(rest.strip_suffix('/').unwrap_or(rest))?, Part::Listing)
                }
                Ecosystem::Npm => npm(rest)?,
                Ecosystem::Cargo => cargo(rest)?,
                Ecosystem::Go => go(rest, self.go_checksums.as_deref())?,
            };
            let has_own_file_host = ecosystem == Ecosystem::Pip && source.public.contains(address);
            let address = Some(address.clone()).filter(|_| !has_own_file_host);
            Some(Wanted { ecosystem, name, part, address })
        });
        // Indexes keep these anywhere, so only the end of the path counts.
        let python_file = || {
            let (name, part) = python_file(&path)?;
            Some(Wanted { ecosystem: Ecosystem::Pip, name, part, address: None })
        };
        match under_an_address {
            Some(Wanted { part: Part::About(_), .. }) if let Some(file) = python_file() => {
                Some(file)
            }
            found => found.or_else(python_file),
        }
    }
}

impl Wanted {
    /// What is asked beside the name, for the record.
    pub fn detail(&self) -> &str {
        match &self.part {
            Part::Greeting | Part::Listing => "",
            Part::About(detail) | Part::File(detail) | Part::Checksums(detail) => detail,
        }
    }
}

fn is_word(text: &str, max_bytes: usize, punctuation: &str) -> bool {
    text.len() <= max_bytes
        && text.starts_with(|it: char| it.is_ascii_alphanumeric() || "_!".contains(it))
        && text.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
}

pub fn python_name(text: &str) -> Option<String> {
    let words: Vec<_> = text.split(['-', '_', '.']).filter(|it| !it.is_empty()).collect();
    let name = words.join("-").to_ascii_lowercase();
    (is_word(text, MAX_NAME_BYTES, "-_.") && !name.is_empty()).then_some(name)
}

/// The project that a file's name seems to belong to.
pub(super) fn python_project(file: &str) -> Option<String> {
    if file.ends_with(".whl") {
        return python_name(file.split_once('-')?.0);
    }
    let stem = PYTHON_SOURCES.iter().find_map(|suffix| file.strip_suffix(suffix))?;
    let is_version =
        |(at, _): &(usize, _)| stem[at + 1..].starts_with(|it: char| it.is_ascii_digit());
    python_name(&stem[..stem.match_indices('-').rfind(is_version)?.0])
}

pub(super) fn is_python_file(file: &str) -> bool {
    is_word(file, MAX_FILE_BYTES, "-_.+!")
        && PYTHON_SOURCES.iter().chain(&[".whl"]).any(|suffix| file.ends_with(suffix))
}

fn python_file(path: &str) -> Option<(String, Part)> {
    let (folder, asked) = path.rsplit_once('/')?;
    let file =
        Some(asked.strip_suffix(METADATA).unwrap_or(asked)).filter(|it| is_python_file(it))?;
    let name = match folder.split('/').collect::<Vec<_>>()[..] {
        ["", "packages", _, initial, name] if initial.len() == 1 => python_name(name)?,
        _ => python_project(file)?,
    };
    Some((name, Part::File(asked.into())))
}

fn npm(path: &str) -> Option<(String, Part)> {
    let mut steps = path.split('/');
    let first = steps.next()?;
    let (scope, base) = match first.strip_prefix('@') {
        Some(scope) => (Some(scope), steps.next()?),
        None => (None, first),
    };
    let name = scope.map_or(base.into(), |scope| format!("@{scope}/{base}"));
    if name.len() > MAX_NAME_BYTES
        || !scope.iter().chain([&base]).all(|it| is_word(it, MAX_NAME_BYTES, "-_.~"))
    {
        return None;
    }
    let part = match steps.collect::<Vec<_>>()[..] {
        [] | [""] => Part::Listing,
        [tag] => Part::About(version(tag)?),
        ["-", .., file] => {
            Part::File(version(file.strip_prefix(base)?.strip_prefix('-')?.strip_suffix(".tgz")?)?)
        }
        _ => return None,
    };
    Some((name, part))
}

fn version(text: &str) -> Option<String> {
    is_word(text, MAX_VERSION_BYTES, "-_.+!").then(|| text.into())
}

/// Where an index keeps a crate's versions, without the name itself.
pub(super) fn crate_folder(name: &str) -> String {
    match name.len() {
        length @ (1 | 2) => length.to_string(),
        3 => format!("3/{}", &name[..1]),
        _ => format!("{}/{}", &name[..2], &name[2..4]),
    }
}

fn cargo(path: &str) -> Option<(String, Part)> {
    let checked =
        |name: &str| is_word(name, MAX_NAME_BYTES, "-_").then(|| name.to_ascii_lowercase());
    match path.split('/').collect::<Vec<_>>()[..] {
        ["config.json"] => Some((String::new(), Part::Greeting)),
        ["files", name, number, "download"] => Some((checked(name)?, Part::File(version(number)?))),
        _ => {
            let (folder, name) = path.rsplit_once('/')?;
            checked(name).filter(|it| crate_folder(it) == folder).map(|it| (it, Part::Listing))
        }
    }
}

fn go_module(path: &str) -> Option<String> {
    let is_plain = path.split('/').all(|step| is_word(step, MAX_NAME_BYTES, "-_.~!"));
    (is_plain && path.len() <= MAX_NAME_BYTES).then(|| path.into())
}

fn go(path: &str, checksums: Option<&str>) -> Option<(String, Part)> {
    if let Some(rest) = path.strip_prefix("sumdb/") {
        let rest = rest.strip_prefix(checksums?)?.strip_prefix('/')?;
        let is_tile = |steps: &str| {
            let is_number =
                |it: &str| is_word(it.trim_start_matches('x').trim_end_matches(".p"), 3, "");
            steps.split('/').count() <= 7
                && steps.split('/').all(|it| it.len() <= 5 && is_number(it))
        };
        let name = match rest.split_once('/') {
            None if rest == "supported" => return Some((String::new(), Part::Greeting)),
            None if rest == "latest" => checksums?.into(),
            Some(("tile", steps)) if is_tile(steps) => checksums?.into(),
            Some(("lookup", what)) => {
                let (module, number) = what.split_once('@')?;
                version(number).and(go_module(module))?
            }
            _ => return None,
        };
        return Some((name, Part::Checksums(rest.into())));
    }
    let (module, asked) = path.split_once("/@")?;
    let part = match asked.strip_prefix("v/").map(|it| (it, it.rsplit_once('.'))) {
        None if asked == "latest" => Part::About(asked.into()),
        Some(("list", _)) => Part::Listing,
        Some((file, Some((_, "info")))) => Part::About(version(file)?),
        Some((file, Some((_, "mod" | "zip")))) => Part::File(version(file)?),
        _ => return None,
    };
    Some((go_module(module)?, part))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::{Index, Source};
    use super::*;

    fn read(path: &str) -> Option<Wanted> {
        let source = |(ecosystem, top): (_, &str)| {
            let index = Index::at(format!("https://index.test{top}").parse().unwrap());
            Source { ecosystem, public: Vec::new(), indexes: vec![index] }
        };
        use Ecosystem::{Cargo, Go, Npm, Pip};
        let all = [(Pip, "/simple"), (Npm, ""), (Cargo, "/crates"), (Go, "/go")].map(source).into();
        let sources = Sources { all, go_checksums: Some("sums.test".into()), ..Sources::default() };
        sources.read(&Target::new("index.test", 443).unwrap(), path)
    }

    #[test]
    fn each_clients_requests_give_a_name_and_a_file() {
        for (path, expected) in [
            ("/simple/Zope_.Interface/", "pip zope-interface "),
            ("/any/where/a_b-1.0%2Bcpu-py3-none-any.whl", "pip a-b a_b-1.0+cpu-py3-none-any.whl"),
            ("/f/a-1-py3-none-any.whl.metadata", "pip a a-1-py3-none-any.whl.metadata"),
            ("/f/python-3to2-2.8.tar.gz", "pip python-3to2 python-3to2-2.8.tar.gz"),
            ("/packages/source/o/odd/odd-1.0-2.zip", "pip odd odd-1.0-2.zip"),
            ("/@types%2fnode", "npm @types/node "),
            ("/JSONStream/latest", "npm JSONStream latest"),
            ("/@a/b/-/b-1.0.0-rc.1.tgz", "npm @a/b 1.0.0-rc.1"),
            ("/@a/b/-/@a/b-1.0.0.tgz", "npm @a/b 1.0.0"),
            ("/crates/3/l/log", "cargo log "),
            ("/crates/files/Inflector/0.11.4/download", "cargo inflector 0.11.4"),
            ("/go/a.test/%21b/v2/@v/v2.0.0.zip", "go a.test/!b/v2 v2.0.0.zip"),
            ("/go/a.test/b/@v/list", "go a.test/b "),
            ("/go/sumdb/sums.test/lookup/a.test/b@v1.0.0", "go a.test/b lookup/a.test/b@v1.0.0"),
            ("/go/sumdb/sums.test/tile/8/0/x001/234.p/5", "go sums.test tile/8/0/x001/234.p/5"),
        ] {
            let it = read(path).unwrap_or_else(|| panic!("{path}"));
            assert_eq!(format!("{} {} {}", it.ecosystem.name(), it.name, it.detail()), expected);
        }
    }

    #[test]
    fn any_other_path_names_nothing() {
        for path in [
            "/",
            "/-/whoami",
            "/simple/../admin/x",
            "/simple/%2e%2e/",
            "/simple/a%3Fb/",
            "/simple/a%0d%0aX/",
            "/@a/../b",
            "/a/-/b-1.0.0.txt",
            "/crates/ab/cd/other",
            "/go/a.test/../b/@v/list",
            "/go/sumdb/other.test/tile/8/0/1",
            "/go/sumdb/sums.test/tile/some/words",
            "//a.test/b",
        ] {
            assert_eq!(read(path), None, "{path}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_read_can_neither_climb_nor_carry_a_query(
            path in "/(simple/|go/|crates/)?(a|é|\\.|/|%2f|%3f|#|@|/@v/|list|-1|\\.zip|\\\\){1,8}",
        ) {
            if let Some(it) = read(&path) {
                let all = format!("{}/{}", it.name, it.detail());
                prop_assert!(all.is_ascii() && !all.contains(['?', '#', '%', '\\']));
                prop_assert!(all.split('/').all(|step| !step.starts_with('.')));
            }
        }
    }
}

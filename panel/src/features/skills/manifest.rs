//! `SKILL.md`: YAML front matter with a name and a description, then the instructions.

use yaml_rust2::parser::{Event, Parser};

use crate::base::error::{Error, Result};
use crate::base::fields::check_length;
use crate::base::text::TextFile;

pub const MANIFEST: &str = "SKILL.md";
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_FRONT_MATTER_BYTES: usize = 64 * 1024;

#[derive(Debug, PartialEq)]
pub struct Manifest {
    /// Also valid as an id for execd, and so as a folder's name.
    pub name: String,
    /// One line.
    pub description: String,
    pub instructions: String,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let file = TextFile::decode(bytes)
            .ok_or_else(|| problem("it is not text. Give a SKILL.md, or a zip archive with one"))?;
        let (front_matter, instructions) = split(&file.content).ok_or_else(|| {
            problem("it must begin with a name and a description between two lines of ---")
        })?;
        if front_matter.len() > MAX_FRONT_MATTER_BYTES {
            return Err(problem("its front matter is over 64 KiB. Move text below the second ---"));
        }
        // Text copied from a web page has no-break spaces, which YAML takes for letters.
        let fields = top_fields(&front_matter.replace('\u{a0}', " "))?;
        let field = |key: &str| {
            let value = fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
            let words = value.map(|(_, value)| value.split_whitespace().collect::<Vec<_>>());
            let words = words.filter(|words| !words.is_empty());
            words.ok_or_else(|| {
                problem(&format!("it has no {key}. Add a line \"{key}: …\" at the top"))
            })
        };
        // Many skills are named like a title, "PDF Tools", although the format wants "pdf-tools".
        let name = field("name")?.join("-").to_ascii_lowercase();
        if bulkhead_proto::Id::parse(&name).is_err() {
            return Err(problem(&format!(
                "its name must be up to {MAX_NAME_CHARS} letters (a to z), digits and hyphens"
            )));
        }
        let description = field("description")?.join(" ");
        check_length("description in SKILL.md", &description, MAX_DESCRIPTION_CHARS)?;
        Ok(Self { name, description, instructions: instructions.trim().to_owned() })
    }
}

fn problem(cause: &str) -> Error {
    Error::Invalid(format!("{MANIFEST} cannot be used: {cause}."))
}

/// The front matter keeps its opening line, so that YAML's line numbers are the file's.
fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let mut lines = text.split_inclusive('\n');
    let mut end = lines.next().filter(|line| line.trim_end() == "---")?.len();
    for line in lines {
        if line.trim_end() == "---" {
            return Some((&text[..end], &text[end + line.len()..]));
        }
        end += line.len();
    }
    None
}

/// The top level's keys with their values, where lists, maps and aliases count as empty.
/// Reading events builds no tree, so no alias is ever expanded.
fn top_fields(yaml: &str) -> Result<Vec<(String, String)>> {
    let (mut parser, mut depth, mut items) = (Parser::new_from_str(yaml), 0, Vec::new());
    loop {
        let (event, _) = parser.next_token().map_err(|error| {
            problem(&format!(
                "line {} is not valid YAML ({}). Put quotes around a value that has \": \" in it",
                error.marker().line(),
                error.info()
            ))
        })?;
        let at_top = depth == 1;
        match event {
            Event::StreamEnd => break,
            Event::Scalar(text, ..) if at_top => items.push(text),
            Event::Alias(_) if at_top => items.push(String::new()),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                items.extend(at_top.then(String::new));
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    Ok(items.as_chunks().0.iter().map(|[key, value]| (key.clone(), value.clone())).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_manifest_loads_however_it_was_saved() {
        let plain = "---\nname: pdf-tools\ndescription: Fills in forms.\n---\n# Use\n\n---\nMore\n";
        let expected = Manifest::parse(plain.as_bytes()).unwrap();
        assert_eq!(expected.instructions, "# Use\n\n---\nMore");
        for variant in [
            format!("\u{feff}{}", plain.replace('\n', "\r\n")),
            format!("\n{}", plain.replace("---\nname", "--- \nname")),
            plain.replace(": ", ":\u{a0}"),
            plain.replace("Fills in", ">-\n  Fills\n  in"),
            plain.replace("Fills in forms.", "|\n  Fills in\n  forms."),
            plain.replace("pdf-tools", "\"PDF Tools\" # a comment"),
            plain
                .replace("name:", "metadata: &m\n  name: x\ntools: [a, b]\nsame: *m\nnone:\nname:"),
        ] {
            assert_eq!(Manifest::parse(variant.as_bytes()).unwrap(), expected, "{variant}");
        }
    }

    #[test]
    fn each_refusal_names_its_cause() {
        for (text, cause) in [
            ("# No front matter", "two lines of ---"),
            ("---\nname: a\n---\n", "no description"),
            ("---\nname: ../a\ndescription: b\n---\n", "digits and hyphens"),
            ("---\nname: a\ndescription: Use when: b\n---\n", "line 3 is not valid YAML"),
        ] {
            let error = Manifest::parse(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whatever_loads_has_a_safe_name_and_a_one_line_description(
            name in "[aB./ &*\\[\"]{1,6}",
            description in "([a>|:#{}'-]|\n | ){1,12}",
        ) {
            let text = format!("---\nname: {name}\ndescription: {description}\n---\n");
            if let Ok(manifest) = Manifest::parse(text.as_bytes()) {
                prop_assert!(manifest.name.chars().all(|c| c.is_ascii_lowercase() || c == '-'));
                prop_assert!(!manifest.description.contains('\n'));
            }
        }
    }
}

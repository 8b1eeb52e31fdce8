//! `SKILL.md`: YAML front matter with a name and a description, then the instructions.

use yaml_rust2::parser::{Event, Parser};

use crate::base::error::{Error, Result};
use crate::base::fields::check_length;
use crate::base::text::{self, TextFile};

pub const MANIFEST: &str = "SKILL.md";
const MAX_NAME_CHARS: usize = 64;
/// The format says 1,024, which published skills exceed.
const MAX_DESCRIPTION_CHARS: usize = 4096;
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
    /// A skill that names itself nowhere is called after its folder.
    pub fn parse(bytes: &[u8], folder: &str) -> Result<Self> {
        let file = TextFile::decode(bytes)
            .ok_or_else(|| problem("it is not text. Give a SKILL.md, or a zip archive with one"))?;
        let text = file.content.replace("\r\n", "\n").replace('\r', "\n");
        let (front_matter, instructions) = split(&text).ok_or_else(|| {
            problem("it must begin with a name and a description between two lines of ---")
        })?;
        if front_matter.len() > MAX_FRONT_MATTER_BYTES {
            return Err(problem("its front matter is over 64 KiB. Move text below the second ---"));
        }
        // Text copied from a web page has no-break spaces, which YAML takes for letters.
        let front_matter = front_matter.replace('\u{a0}', " ");
        let name = [&field(&front_matter, "name"), folder].into_iter().find_map(usable_name);
        let name = name.ok_or_else(|| {
            problem(
                "it needs a line \"name: …\" at the top, with letters (a to z), digits and hyphens",
            )
        })?;
        let description = field(&front_matter, "description");
        if description.is_empty() {
            return Err(problem("it has no description. Add a line \"description: …\" at the top"));
        }
        check_length("description in SKILL.md", &description, MAX_DESCRIPTION_CHARS)?;
        Ok(Self { name, description, instructions: instructions.trim().to_owned() })
    }
}

/// Many skills are named like a title, "Node.js Tools", although the format wants "node-js-tools".
fn usable_name(given: &str) -> Option<String> {
    let words = given.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    (!name.is_empty()).then(|| text::head(&name, MAX_NAME_CHARS).to_ascii_lowercase())
}

/// On one line; empty if there is none. Other clients load front matter that is not quite YAML,
/// so that is read a key at a time, and a value that is still not YAML is taken as written.
fn field(front_matter: &str, key: &str) -> String {
    let in_yaml = |yaml: &str| {
        let mut fields = top_fields(yaml)?.into_iter();
        fields.find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    };
    let value = in_yaml(front_matter).or_else(|| {
        let is_key =
            |line: &str| line.split_once(':').is_some_and(|it| it.0.eq_ignore_ascii_case(key));
        let mut lines = front_matter.lines().skip_while(|line| !is_key(line));
        let first = lines.next()?;
        let more = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
        let entry = [first].into_iter().chain(more).collect::<Vec<_>>().join("\n");
        in_yaml(&entry).or_else(|| Some(entry[key.len() + 1..].to_owned()))
    });
    value.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn problem(cause: &str) -> Error {
    Error::Invalid(format!("{MANIFEST} cannot be used: {cause}."))
}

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
fn top_fields(yaml: &str) -> Option<Vec<(String, String)>> {
    let (mut parser, mut depth, mut items) = (Parser::new_from_str(yaml), 0, Vec::new());
    loop {
        let (event, _) = parser.next_token().ok()?;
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
    Some(items.as_chunks().0.iter().map(|[key, value]| (key.clone(), value.clone())).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_manifest_loads_however_it_was_saved() {
        let plain = "---\nname: pdf-tools\ndescription: Fills in forms.\n---\n# Use\n\n---\nMore\n";
        let expected = Manifest::parse(plain.as_bytes(), "").unwrap();
        assert_eq!(expected.instructions, "# Use\n\n---\nMore");
        for variant in [
            format!("\u{feff}{}", plain.replace('\n', "\r\n")),
            format!("\n{}", plain.replace("---\nname", "--- \nname")),
            plain.replace('\n', "\r"),
            plain.replace(": ", ":\u{a0}"),
            plain
                .replace("name:", "argument-hint: [port] [day]\nname:")
                .replace("Fills in", ">\n  Fills in"),
            plain.replace("pdf-tools", "../pdf:tools"),
            plain.replace("Fills in", ">-\n  Fills\n  in"),
            plain.replace("Fills in forms.", "|\n  Fills in\n  forms."),
            plain.replace("pdf-tools", "\"PDF Tools\" # a comment"),
            plain
                .replace("name:", "metadata: &m\n  name: x\ntools: [a, b]\nsame: *m\nnone:\nname:"),
        ] {
            assert_eq!(Manifest::parse(variant.as_bytes(), "").unwrap(), expected, "{variant}");
        }
    }

    #[test]
    fn a_loose_manifest_loads_as_its_author_meant() {
        for description in
            ["Reads tides. Use for: ports", "[beta] Reads tides", "\"Tides\" and more"]
        {
            let text = format!("---\ndescription: {description}\nlicense: MIT\n---\n");
            let manifest = Manifest::parse(text.as_bytes(), "Tide Tables").unwrap();
            assert_eq!((&*manifest.name, &*manifest.description), ("tide-tables", description));
        }
    }

    #[test]
    fn each_refusal_names_its_cause() {
        for (text, cause) in [
            ("# No front matter", "two lines of ---"),
            ("---\nname: a\n---\n", "no description"),
            ("---\nname: ../\ndescription: b\n---\n", "digits and hyphens"),
        ] {
            let error = Manifest::parse(text.as_bytes(), "").unwrap_err().to_string();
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
            if let Ok(manifest) = Manifest::parse(text.as_bytes(), "") {
                prop_assert!(manifest.name.chars().all(|c| c.is_ascii_lowercase() || c == '-'));
                prop_assert!(!manifest.description.contains('\n'));
            }
        }
    }
}

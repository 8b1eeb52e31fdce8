//! Reads the site's requirements. Only names, versions and hashes are taken from them.

use crate::base::error::{Error, Result};
use crate::exec::{Manager, Requirement};

const MAX_PACKAGES: usize = 2000;

pub fn requirements(text: &str) -> Result<Vec<Requirement>> {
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
    if !(1..=MAX_PACKAGES).contains(&found.len()) {
        return Err(Error::Invalid(format!("Name 1 to {MAX_PACKAGES} packages to install.")));
    }
    Ok(found)
}

fn with_hashes(entry: &str) -> Result<Requirement> {
    let mut parts = entry.split(" --hash=sha256:");
    let mut requirement = Requirement::parse(Manager::Pip, parts.next().unwrap_or_default())?;
    parts.try_for_each(|digest| requirement.allow_hash(digest.trim()))?;
    Ok(requirement)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String> {
        Ok(requirements(text)?.iter().map(Requirement::spec).collect::<Vec<_>>().join("|"))
    }

    #[test]
    fn a_list_gives_names_and_versions() {
        let hash = format!("--hash=sha256:{}", "0".repeat(64));
        let hashed = format!("# all\r\n\r\na==1 \\\r\n  {hash} \\\r\n  {hash}\r\nb\t>=2  # why \\");
        assert_eq!(read(&hashed).unwrap(), "a==1|b >=2");
        assert_eq!(
            read(&format!("{}\\{}a", " ".repeat(1 << 20), "\n".repeat(1 << 20))).unwrap(),
            "a"
        );
    }

    #[test]
    fn a_list_cannot_point_anywhere_else() {
        for (text, cause) in [
            ("a\n--extra-index-url http://a.test", "Line 2"),
            ("-r other.txt", "not a package of the index"),
            ("a==1 --hash=sha256:00 --pre", "64 hexadecimal"),
            ("# nothing", "Name 1 to"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}

//! SECURITY.md may name only tests that exist.

use std::fs;
use std::path::Path;

const PROMISES: &str = include_str!("../../SECURITY.md");
const TABLE_HEAD: &str = "| Threat | Control | Tests |";

/// Rust tests by name and browser tests by title.
fn tests_in(folder: &Path) -> Vec<String> {
    let mut tests = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let (openings, before, after): (&[&str], _, _) =
            match path.extension().and_then(|it| it.to_str()) {
                Some("rs") => (&["#[test]\n", "#[tokio::test"], "fn ", '('),
                Some("ts") => (&["\ntest("], "\"", '"'),
                _ if path.ends_with("node_modules") || path.ends_with("target") => continue,
                _ if path.is_dir() => {
                    tests.extend(tests_in(&path));
                    continue;
                }
                _ => continue,
            };
        let source = fs::read_to_string(&path).unwrap();
        let starts = openings.iter().flat_map(|opening| source.split(opening).skip(1));
        let name = |start: &str| Some(start.split_once(before)?.1.split_once(after)?.0.to_owned());
        tests.extend(starts.filter_map(name));
    }
    tests
}

/// The tests that are named and do not exist, and the promises that name none.
fn unproven(document: &str, tests: &[String]) -> Vec<String> {
    let tables = document.split(TABLE_HEAD).skip(1);
    let rows = tables.flat_map(|table| table.lines().skip(2).take_while(|row| !row.is_empty()));
    let mut unproven = Vec::new();
    for row in rows {
        let cell = row.trim_end_matches('|').rsplit('|').next().unwrap();
        let named: Vec<_> = cell.split('`').skip(1).step_by(2).map(String::from).collect();
        unproven.extend(named.is_empty().then(|| row.to_owned()));
        unproven.extend(named.into_iter().filter(|name| !tests.contains(name)));
    }
    unproven
}

#[test]
fn every_promise_names_tests_that_exist() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let tests = ["proto", "execd", "panel", "tests"].map(|it| tests_in(&project.join(it))).concat();
    assert!(PROMISES.contains(TABLE_HEAD));
    assert_eq!(unproven(PROMISES, &tests), [""; 0]);

    let false_promises =
        format!("{TABLE_HEAD}\n|---|\n| a | b | `unproven` |\n| a | `b` | none |\n");
    assert_eq!(unproven(&false_promises, &tests), ["unproven", "| a | `b` | none |"]);
}

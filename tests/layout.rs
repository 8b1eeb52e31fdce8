//! Imports point one way: down the layers, and never in a circle between modules of one folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// For each module of a folder, the modules beside it that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

#[test]
fn the_panels_imports_point_down() {
    assert_eq!(faults("panel/src", "lib.rs"), [""; 0]);
}

#[test]
fn execds_imports_point_down() {
    assert_eq!(faults("execd/src", "main.rs"), [""; 0]);
}

#[test]
fn every_way_to_write_an_import_is_seen() {
    let source = "use crate::a::{self, b::{C, d}};\n// crate::no\nsuper::super::e::f(super::g);";
    let here = ["x", "y"].map(String::from);
    let paths: Vec<_> = paths_in(source, &here).iter().map(|path| path.join("::")).collect();
    assert_eq!(paths, ["a::self", "a::b::C", "a::b::d", "e::f", "x::g"]);

    let imports = |pairs: &[(&str, &str)]| {
        pairs.iter().map(|(from, to)| (from.to_string(), [to.to_string()].into())).collect()
    };
    assert_eq!(in_circles(imports(&[("a", "b"), ("b", "c")])), [""; 0]);
    assert_eq!(in_circles(imports(&[("a", "b"), ("b", "c"), ("c", "a")])), ["a", "b", "c"]);
}

/// The layers are the modules that `root` declares, from the top down.
fn faults(folder: &str, root: &str) -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let root = fs::read_to_string(folder.join(root)).unwrap();
    let declared = |line: &'_ str| {
        Some(line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';')?.to_owned())
    };
    let layers: Vec<String> = root.lines().filter_map(declared).collect();
    assert!(layers.len() > 5, "{layers:?}");
    let depth = |module: &[String]| layers.iter().position(|layer| Some(layer) == module.first());

    let (mut faults, mut within) = (Vec::new(), BTreeMap::<String, Imports>::new());
    for file in sources(&folder) {
        let name = file.strip_prefix(&folder).unwrap().with_extension("");
        let names = name.iter().map(|part| part.to_string_lossy().into_owned());
        let module: Vec<String> = names.filter(|part| part != "mod").collect();
        if depth(&module).is_none() || name.ends_with("tests") {
            continue;
        }
        let source = fs::read_to_string(&file).unwrap();
        let shipped = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for path in paths_in(shipped, &module) {
            if depth(&path) < depth(&module) {
                faults.push(format!("{} imports {}", name.display(), path.join("::")));
            } else if let ([layer, from, ..], [same, to, ..]) = (&module[..], &path[..])
                && layer == same
                && from != to
            {
                let imports = within.entry(layer.clone()).or_default();
                imports.entry(from.clone()).or_default().insert(to.clone());
            }
        }
    }
    for (layer, imports) in within {
        let circle = in_circles(imports);
        faults.extend((!circle.is_empty()).then(|| format!("a circle in {layer}: {circle:?}")));
    }
    faults
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|it| *it == "rs").map(|_| path.into()).into_iter().collect()
        }
    }
}

/// Every path that starts with `crate` or `super`, from the crate's root.
fn paths_in(source: &str, module: &[String]) -> Vec<Vec<String>> {
    let code: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let spaced = ["::", "{", "}", ","]
        .iter()
        .fold(code.join("\n"), |code, mark| code.replace(mark, &format!(" {mark} ")));
    let words = spaced.split(|it: char| !it.is_alphanumeric() && !"_:{},".contains(it));
    let mut words = words.filter(|word| !word.is_empty()).peekable();
    let mut paths = Vec::new();
    while let Some(word) = words.peek() {
        if ["crate", "super"].contains(word) {
            read_tree(&mut words, module.to_vec(), &mut paths);
        } else {
            words.next();
        }
    }
    // `pub(crate)` and `pub(super)` lead to an ancestor.
    paths.retain(|path| !module.starts_with(path));
    paths
}

fn read_tree<'a>(
    words: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>,
    mut path: Vec<String>,
    paths: &mut Vec<Vec<String>>,
) {
    match words.next().unwrap() {
        "{" => {
            while words.next_if_eq(&"}").is_none() {
                if words.next_if_eq(&",").is_none() {
                    read_tree(words, path.clone(), paths);
                }
            }
            return;
        }
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        name => path.push(name.into()),
    }
    match words.next_if_eq(&"::") {
        Some(_) => read_tree(words, path, paths),
        None => paths.push(path),
    }
}

/// What is left when modules that import nothing, or that nothing imports, are taken away.
fn in_circles(mut imports: Imports) -> Vec<String> {
    loop {
        let before = imports.clone();
        imports.retain(|module, named| {
            named.iter().any(|name| before.contains_key(name))
                && before.values().any(|named| named.contains(module))
        });
        if imports == before {
            return imports.into_keys().collect();
        }
    }
}

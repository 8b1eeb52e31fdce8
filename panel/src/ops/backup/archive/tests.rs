use std::io::{Seek, Write};

use anyhow::Result;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tar::EntryType::{self, Directory, Link, Regular, Symlink};

use super::*;

fn written(items: &[Item]) -> Vec<u8> {
    let (mut archive, mut database) = (Vec::new(), tempfile::tempfile().unwrap());
    database.write_all(b"rows").and_then(|()| database.rewind()).unwrap();
    let mut writer = Writer::new(&mut archive).unwrap();
    writer.own_file(DATABASE, database).unwrap();
    writer.root(&Root { id: "s".into(), server: true, user: "u".into(), checkpoint: 0 }).unwrap();
    items.iter().for_each(|item| writer.item(item, std::io::repeat(7)).unwrap());
    writer.finish().unwrap();
    archive
}

fn items_of(archive: &[u8]) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    read(archive, |content, _, _| {
        if let Content::Item(item) = content {
            items.push(item);
        }
        Ok(())
    })?;
    Ok(items)
}

/// Why an archive is refused that has these entries after a sound beginning.
fn refusal(format: u32, entries: &[(&str, EntryType)]) -> String {
    let manifest = format!(r#"{{"format": {format}, "version": "9", "created": ""}}"#);
    let record = r#"{"user": "u", "checkpoint": 2}"#;
    let sound = [(MANIFEST, &*manifest), (DATABASE, ""), ("workspaces/w.json", record)];
    let sound = sound.map(|(name, text)| (name, Regular, text));
    let rest = entries.iter().map(|&(name, kind)| match name {
        END => (name, kind, r#"{"workspaces": 1, "files": 5, "bytes": 0}"#),
        _ => (name, kind, if name.ends_with(".json") { record } else { "" }),
    });
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Default::default()));
    for (name, kind, text) in sound.into_iter().chain(rest) {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(text.len() as u64);
        if name.len() > 100 {
            tar.append_data(&mut header, name, text.as_bytes()).unwrap();
            continue;
        }
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_cksum();
        tar.append(&header, text.as_bytes()).unwrap();
    }
    format!("{:#}", items_of(&tar.into_inner().unwrap().finish().unwrap()).unwrap_err())
}

#[test]
fn what_no_backup_holds_is_refused_by_name() {
    let overlong = format!("workspaces/w/{}", "a/".repeat(100_000));
    for (entries, cause) in [
        (&[("workspaces/w/../../x", Regular)][..], "cannot contain \"..\""),
        (&[("workspaces/w//x", Regular)], "must be relative"),
        (&[("elsewhere", Regular)], "in no workspace"),
        (&[("workspaces/...json", Regular)], "an id is"),
        (&[("workspaces/w/a", Symlink), ("workspaces/w/a/b", Regular)], "in no folder"),
        (&[("workspaces/w/a", Link)], "a hard link or a special file"),
        (&[("workspaces/w/a", Regular), ("workspaces/w/a/b", Regular)], "in no folder"),
        (&[("workspaces/w/a", Directory), ("workspaces/w/a", Regular)], "comes twice"),
        (&[(&overlong, Regular)], "overlong header"),
        (&[(END, Regular)], "added to it or removed"),
        (&[], "cut short"),
    ] {
        let refusal = refusal(FORMAT, entries);
        assert!(refusal.contains(cause), "{cause}: {refusal}");
    }
    assert!(refusal(FORMAT + 1, &[]).contains("with Bulkhead \"9\" or later"));
}

#[test]
fn no_cut_and_no_flipped_bit_goes_unnoticed() {
    let archive = written(&[Item { path: "a".into(), size: 3, ..Item::default() }]);
    let sound = items_of(&archive).unwrap();
    assert!(has_label(&archive[..]));
    for at in 0..archive.len() {
        assert!(items_of(&archive[..at]).is_err(), "cut at {at}");
        let mut flipped = archive.clone();
        flipped[at] ^= 1 << (at % 8);
        // Some bits, such as those of gzip's header, carry none of the contents.
        assert!(items_of(&flipped).ok().is_none_or(|items| items == sound), "flipped at {at}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_name_comes_back_as_it_was(
        folder in "[a中 \\\\\n]{1,5}x{70,90}", name in "\\.{0,3}[a中:\n]{1,60}", size in 0..1100u64,
    ) {
        let inside = format!("{folder}/{name}");
        let plain = Item { mode: 0o751, modified_ms: 5000, ..Item::default() };
        let link = Item { kind: item::Kind::Link.into(), link_target: format!("/{inside}"), ..plain.clone() };
        let items = [
            Item { path: folder, kind: item::Kind::Folder.into(), ..plain.clone() },
            Item { path: inside, size, ..plain },
            Item { path: name, ..link },
        ];
        prop_assert_eq!(items_of(&written(&items)).unwrap(), items);
    }
}

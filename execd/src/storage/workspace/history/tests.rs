use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::eviction::holding_most;
use super::super::manifest::Contents;
use super::*;

/// Files of one size have the same contents.
fn file(size: u64) -> Node {
    let digest = Digest(blake3::hash(&size.to_le_bytes()));
    Node { file: Some(Contents { digest, size, mode: 0o644 }), ..Node::NEW_FOLDER }
}

fn sizes(manifest: &Manifest) -> BTreeMap<String, u64> {
    manifest.nodes().iter().map(|(path, node)| (path.clone(), node.size())).collect()
}

#[test]
fn a_torn_last_line_is_dropped_and_overwritten() {
    let write = |history: &mut History, path: &str, size| {
        history.record([(path.into(), Some(file(size)))].into(), &Author::default()).unwrap().after
    };
    let folder = tempfile::tempdir().unwrap();
    let mut history = History::load(folder.path()).unwrap();
    write(&mut history, "a", 1);
    write(&mut history, "a much longer name", 2);
    let log = File::options().write(true).open(folder.path().join(LOG)).unwrap();
    log.set_len(history.log_bytes - 1).unwrap();

    assert_eq!(write(&mut History::load(folder.path()).unwrap(), "b", 3), 3);
    let reloaded = History::load(folder.path()).unwrap();
    assert_eq!(sizes(&reloaded.head), [("a".into(), 1), ("b".into(), 3)].into());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn eviction_takes_only_intermediate_steps_and_the_totals_are_right(
        steps in prop::collection::vec(("[a-c]", prop::option::of(1..8u64), 0..8u8, 0..6u64), 1..30),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (scratch, _) = ScratchSpace::open(folder.path().join("tmp")).unwrap();
        let mut history = History::load(folder.path()).unwrap();
        // The turn that made each checkpoint, and its files.
        let (mut model, mut turn) = (BTreeMap::from([(FIRST, (0, BTreeMap::new()))]), 1);
        for (path, size, who, wanted) in steps {
            turn += u64::from(who == 1);
            let author = Author { turn: if who == 0 { 0 } else { turn }, label: String::new() };
            let delta = Delta::from([(path, size.map(file))]);
            let foreseen = history.kept_bytes_after(&delta, &author);
            let step = history.record(delta, &author).unwrap();
            model.entry(step.after).or_insert((author.turn, sizes(&history.head)));
            let Versions { old_bytes, kept_bytes, .. } = history.versions;
            prop_assert_eq!(kept_bytes, foreseen);

            history.evict(&scratch, &holding_most(&history, wanted)).unwrap();
            prop_assert!(old_bytes - history.versions.old_bytes >= wanted.min(old_bytes - kept_bytes));
        }
        for history in [History::load(folder.path()).unwrap(), history] {
            let (mut held, mut kept) = (BTreeSet::new(), BTreeSet::new());
            for (&number, (turn, files)) in &model {
                let is_kept = *turn == 0 || model.get(&(number + 1)).is_none_or(|next| next.0 != *turn);
                match history.manifest_at(number) {
                    Ok(manifest) => prop_assert_eq!(&sizes(&manifest), files),
                    Err(_) if is_kept => prop_assert!(false, "{number} was evicted"),
                    Err(_) => continue,
                }
                held.extend(files.values().copied());
                kept.extend(files.values().copied().filter(|_| is_kept));
            }
            prop_assert_eq!(history.versions.digests().count(), held.len());
            prop_assert_eq!(history.intermediate_count(), history.intermediates().count());
            let live = BTreeSet::from_iter(sizes(&history.head).into_values());
            prop_assert_eq!(history.versions.old_bytes, held.difference(&live).sum::<u64>());
            prop_assert_eq!(history.versions.kept_bytes, kept.difference(&live).sum::<u64>());
        }
    }
}

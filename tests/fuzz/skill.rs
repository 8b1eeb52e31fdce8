//! A `SKILL.md` that loads has a name that is safe as a folder's, and a description of one line.
#![no_main]

use bulkhead::features::skills::Manifest;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(Manifest { name, description, .. }) = Manifest::parse(bytes, "") {
        assert!(bulkhead_proto::Id::parse(&name).is_ok());
        assert!(!description.is_empty() && !description.contains(['\n', '\r']));
    }
});

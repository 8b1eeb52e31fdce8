//! Whatever path a sandbox sends to a package index gives a plain name and file, or nothing.
#![no_main]

use bulkhead::base::target::Target;
use bulkhead::net::gateway::credentials::check_path;
use bulkhead::net::gateway::packages::{Index, Source, Sources};
use bulkhead::store::settings::Ecosystem;

libfuzzer_sys::fuzz_target!(|path: &str| {
    let host = Target::new("index.test", 443).unwrap();
    for ecosystem in Ecosystem::ALL {
        let index = Index::at("https://index.test/".parse().unwrap());
        let top = index.url.clone();
        let all = vec![Source { ecosystem, public: Vec::new(), indexes: vec![index] }];
        let sources = Sources { all, go_checksums: Some("sums.test".into()), ..Sources::default() };
        if let Some(wanted) = sources.read(&host, path) {
            // Joined to an index's address, it stays a path below that, letter for letter.
            let asked = format!("{}/{}", wanted.name, wanted.detail());
            let address = top.join(&format!("./top/{asked}")).unwrap();
            assert_eq!(address.path(), format!("/top/{asked}"));
            assert!(asked.len() < 600 && !asked.contains('%'));
        }
    }
    if check_path(path).is_ok() {
        let mut address = Index::at("https://host.test/".parse().unwrap()).url;
        address.set_path(&format!("/top{path}"));
        assert!(address.path().starts_with("/top/"));
    }
});

//! Whatever names a file, a host, a page or a package keeps its meaning, and names nothing else.
#![no_main]

use std::path::{Component, Path};

use bulkhead::base::target::Target;
use bulkhead::exec::{Manager, Requirement};
use bulkhead::features::web::WebAddress;
use bulkhead_proto::{Id, WorkspacePath};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let descends = |path: &str| {
        !path.contains('\0')
            && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
    };
    if let Ok(path) = bulkhead::features::workspaces::parse_path(text) {
        assert!(descends(path.as_str()));
        assert_eq!(WorkspacePath::parse(path.as_str()), Ok(path));
    }
    if let Ok(id) = Id::parse(text) {
        assert!(descends(id.as_str()) && !id.as_str().contains('/'));
    }
    if let Ok(target) = Target::try_from(text.to_owned()) {
        assert_eq!(Target::try_from(target.to_string()).ok().as_ref(), Some(&target));
        assert_eq!(Target::new(&target.host(), target.port()).ok(), Some(target));
    }
    for address in WebAddress::all_in(text) {
        assert_eq!(WebAddress::parse(address.as_str()).ok().as_ref(), Some(&address));
        assert!(address.is_written_in(text));
    }
    for manager in [Manager::Pip, Manager::Npm] {
        if let Ok(package) = Requirement::parse(manager, text) {
            let spec = package.spec();
            assert!(!spec.starts_with(['-', '.', '/']) && !spec.contains(['\n', '\r', ':', '\\']));
        }
    }
});

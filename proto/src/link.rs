//! Which symbolic links are safe to put into an archive, or take out of one.

/// Whether a link at `path` leads to nothing above the folder that `path` is relative to.
///
/// It may only climb first and then descend. A `..` after a name would depend on where that name
/// leads, and it may be a link too.
pub fn link_stays_inside(path: &str, target: &str) -> bool {
    let mut names = target.split('/').filter(|name| !["", "."].contains(name)).peekable();
    let climbs = std::iter::from_fn(|| names.next_if_eq(&"..")).count();
    // Windows takes these for a separator and a drive.
    let is_relative =
        !target.is_empty() && !target.starts_with('/') && !target.contains(['\\', ':']);
    is_relative && climbs <= path.matches('/').count() && names.all(|name| name != "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_relative_link_that_cannot_climb_out_stays() {
        for target in ["c", "./c/", "../c", "..", "."] {
            assert!(link_stays_inside("a/b", target), "{target}");
        }
        for target in ["", "/etc", "../..", "./../../c", "c/../..", "c/..", "..\\..\\c", "C:c"] {
            assert!(!link_stays_inside("a/b", target), "{target}");
        }
    }
}

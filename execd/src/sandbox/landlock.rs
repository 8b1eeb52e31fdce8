//! Keeps FIFOs, sockets and devices out of the workspace, and links if the operator says so.

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr,
};

use super::plan::{TEMPORARY_FOLDERS, WORKSPACE};

/// Returns false, having done nothing, on a kernel without Landlock or before Linux 5.19,
/// where it would refuse every rename between folders.
///
/// `writable` names further folders, and whether each may hold symbolic links.
pub fn apply(writable: &[(String, bool)], links_in_workspace: bool) -> anyhow::Result<bool> {
    let special = AccessFs::MakeSym | AccessFs::MakeFifo | AccessFs::MakeSock;
    let handled = special | AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::Refer;
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let Ok(ruleset) = strict.handle_access(handled) else { return Ok(false) };

    let mut rules = ruleset.create()?;
    for folder in TEMPORARY_FOLDERS {
        rules =
            rules.add_rule(PathBeneath::new(PathFd::new(folder)?, special | AccessFs::Refer))?;
    }
    for (folder, links) in writable.iter().chain([&(WORKSPACE.into(), links_in_workspace)]) {
        let access =
            if *links { AccessFs::Refer | AccessFs::MakeSym } else { AccessFs::Refer.into() };
        rules = rules.add_rule(PathBeneath::new(PathFd::new(folder)?, access))?;
    }
    rules.restrict_self()?;
    Ok(true)
}

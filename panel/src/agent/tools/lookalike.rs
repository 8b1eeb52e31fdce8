//! A model writes a name as it looks, and the stored one may have a narrow space or loose accents.

use bulkhead_proto::WorkspacePath;

use super::arguments::Path;
use super::context::Context;
use crate::base::error::{Error, Result};
use crate::base::folding;
use crate::features::workspaces::{Workspace, parse_path};

impl Context<'_> {
    /// Each name in the path that does not exist gives way to the only one that looks like it.
    pub async fn stored_path(&self, Path(path): &Path) -> Result<WorkspacePath> {
        if !matches!(self.workspace.open(path, None, 0, Some(1)).await, Err(Error::NotFound(_))) {
            return Ok(path.clone());
        }
        let mut names: Vec<_> = path.as_str().split('/').map(str::to_owned).collect();
        for depth in 0..names.len() {
            // What is wrong with a path is for the tool itself to say.
            let Ok(present) = names_in(&self.workspace, &names[..depth].join("/")).await else {
                break;
            };
            let Some(stored) = folding::named(&names[depth], &present) else { break };
            names[depth].clone_from(stored);
        }
        parse_path(&names.join("/"))
    }
}

async fn names_in(workspace: &Workspace, folder: &str) -> Result<Vec<String>> {
    let (folder, mut names, mut next) = (parse_path(folder)?, Vec::new(), Some(String::new()));
    while let Some(after) = next {
        let listing = workspace.list(&folder, false, after).await?;
        let paths = listing.items.iter().map(|entry| &entry.path);
        names.extend(paths.filter_map(|path| path.rsplit('/').next().map(str::to_owned)));
        next = listing.next;
    }
    Ok(names)
}

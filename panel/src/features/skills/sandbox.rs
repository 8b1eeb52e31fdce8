//! What the panel asks a sandbox about a skill. None of the skill's own code runs.

use bulkhead_proto::wire;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{MAX_BYTES, usable};
use crate::base::error::{Error, Result};
use crate::exec::bundles::Bundle;
use crate::exec::client::Execd;
use crate::exec::{Feed, Printed, SITE_VENV};
use crate::features::accounts::User;
use crate::store::db::Db;

/// What the queue and the audit log call these runs, which belong to no chat.
const NO_WORKSPACE: &str = "skills";
const NEEDS: &str = include_str!("needs.py");

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = SkillNeeds)]
pub struct Needs {
    /// Requirements that the skill lists, and that the site's Python lacks.
    pub listed: Vec<String>,
    /// The likely packages of other modules that its scripts import and cannot find.
    pub guessed: Vec<String>,
}

/// Asks the Python that the skill's scripts would run under.
pub async fn needs(db: &Db, execd: &Execd, admin: &User, id: String) -> Result<Needs> {
    let pool = db.clone();
    let bundle = db.read(move |db| usable::bundle_of(db, &pool, &id)).await?;
    let argv = ["python3", "-I", "/tmp/input", "/helpers"];
    let (_, printed) = run(execd, admin, &argv, Some(bundle), NEEDS.into()).await?;
    serde_json::from_slice(&printed.stdout).map_err(|_| {
        Error::Unavailable(format!(
            "The skill's packages could not be checked. {}",
            printed.message()
        ))
    })
}

/// The job finds `input` at `/tmp/input`, and the skill at `/helpers`.
pub(super) async fn run(
    execd: &Execd,
    admin: &User,
    argv: &[&str],
    skill: Option<Bundle>,
    input: Bytes,
) -> Result<(wire::Finished, Printed)> {
    let target = wire::Target {
        workspace: NO_WORKSPACE.into(),
        user: admin.id.clone(),
        ..Default::default()
    };
    let job = wire::Job {
        target: Some(target),
        argv: argv.iter().map(|word| (*word).to_owned()).collect(),
        helpers: skill.as_ref().map_or("", Bundle::id).into(),
        venv: SITE_VENV.into(),
        kind: Some(wire::job::Kind::Helper(wire::Helper::default())),
        ..wire::Job::default()
    };
    let (mut printed, feed) = (Printed::new(2 * MAX_BYTES), || async { Ok(Feed::bytes(&input)) });
    let end = execd.run(job, Vec::from_iter(skill), feed, |output| printed.add(output)).await?;
    Ok((end, printed))
}

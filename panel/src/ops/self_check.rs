//! What execd reports about itself, for the admin's security page and the log.

use bulkhead_advice::Finding;
use bulkhead_proto::wire::{self, check};
use serde::Serialize;
use utoipa::ToSchema;

use crate::base::error::Result;
use crate::exec::client::Execd;
use crate::ops::confine;
use crate::store::settings::Limits;

#[derive(Serialize, ToSchema)]
pub struct SandboxReport {
    /// False if a check failed; commands are then refused.
    pub ok: bool,
    pub checks: Vec<SandboxCheck>,
    /// The operator has paused commands with `bulkheadctl pause`.
    pub paused: bool,
    /// Both daemons run as one user, so file permissions do not separate them.
    pub shared_account: bool,
    /// The panel's own confinement.
    pub panel: confine::Applied,
    pub version: String,
    pub running: u32,
    pub queued: u32,
    pub ceilings: Limits,
    pub presets: LimitPresets,
}

/// Both already within the ceilings.
#[derive(Serialize, ToSchema)]
pub struct LimitPresets {
    pub default: Limits,
    pub roomy: Limits,
}

#[derive(Serialize, ToSchema)]
pub struct SandboxCheck {
    pub id: String,
    pub title: String,
    pub outcome: CheckOutcome,
    pub detail: String,
    pub fix: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckOutcome {
    Passed,
    Warning,
    Failed,
}

pub async fn report(execd: &Execd, fresh: bool) -> Result<SandboxReport> {
    let report = execd.daemon().doctor(wire::DoctorRequest { fresh }).await?.into_inner();
    let status = execd.daemon().status(wire::Empty {}).await?.into_inner();
    let ceilings = Limits::from(status.ceilings.unwrap_or_default());
    Ok(SandboxReport {
        ok: report.ok,
        checks: report.checks.iter().map(|check| Finding::from(check).into()).collect(),
        paused: status.paused,
        shared_account: status.uid == nix::unistd::getuid().as_raw(),
        panel: confine::applied(),
        version: status.version,
        running: status.running,
        queued: status.queued,
        ceilings,
        presets: LimitPresets {
            default: Limits::default().within(ceilings),
            roomy: Limits::ROOMY.within(ceilings),
        },
    })
}

/// For the panel's start, which follows execd's: tells the operator how to mend what failed.
pub async fn log_failures(execd: Execd) {
    let Ok(report) = execd.daemon().doctor(wire::DoctorRequest { fresh: false }).await else {
        return;
    };
    for check in report.get_ref().checks.iter().filter(|it| it.outcome() == check::Outcome::Failed)
    {
        let Finding { title, detail, fix, .. } = check.into();
        tracing::error!("commands are refused. {title}: {detail} {fix}");
    }
}

pub async fn ceilings(execd: &Execd) -> Result<Limits> {
    let status = execd.daemon().status(wire::Empty {}).await?.into_inner();
    Ok(status.ceilings.unwrap_or_default().into())
}

impl From<Finding> for SandboxCheck {
    fn from(check: Finding) -> Self {
        let outcome = match check.outcome {
            check::Outcome::Passed => CheckOutcome::Passed,
            check::Outcome::Warning => CheckOutcome::Warning,
            check::Outcome::Failed => CheckOutcome::Failed,
        };
        Self { id: check.id, title: check.title, outcome, detail: check.detail, fix: check.fix }
    }
}

//! The site's settings: one document that admins edit and the gate reads at every call.

mod images;
mod packages;
mod site;
mod task_models;

use bulkhead_proto::wire;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub use self::images::ImageSettings;
pub use self::packages::{Ecosystem, PackageSettings, check_hosts};
pub use self::site::{Retention, SiteSettings};
pub use self::task_models::TaskModels;
use crate::base::error::{Error, Result};
use crate::base::patch;
use crate::base::target::Target;
use crate::store::db::{Json, Queries};

/// The ids of the users and groups who may use something; `None` means everyone.
pub type Audience = Option<Vec<String>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub accounts: AccountSettings,
    pub chats: ChatSettings,
    pub commands: CommandSettings,
    pub conversion: OnByDefault,
    /// The model's workspace tools. People can always reach their own files.
    pub files: OnByDefault,
    pub images: ImageSettings,
    /// Every MCP server at once. Each also has its own switch and audience.
    pub mcp: OnByDefault,
    /// Notes for later chats, and the search of earlier ones.
    pub memory: OnByDefault,
    /// The OpenAI-compatible API at `/v1`.
    pub model_api: OnByDefault,
    /// The model's access to project documents.
    pub projects: OnByDefault,
    pub packages: PackageSettings,
    pub retention: Retention,
    pub site: SiteSettings,
    pub skills: OnByDefault,
    pub subagents: SubagentSettings,
    pub task_models: TaskModels,
    pub web: WebSettings,
}

/// A group of tools with a site switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Capability {
    Commands,
    Files,
    Conversion,
    Images,
    Mcp,
    Memory,
    Projects,
    Skills,
    Subagents,
    Web,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AccountSettings {
    pub sign_up: SignUp,
}

/// What a person without an invitation may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SignUp {
    #[default]
    Closed,
    /// Make an account that stays inactive until an admin activates it.
    Approval,
    Open,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChatSettings {
    /// `provider/model`, for people who have not chosen one.
    pub default_model: Option<String>,
    /// Ask a model for a title after the first reply.
    pub titles: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CommandSettings {
    pub enabled: bool,
    #[schema(value_type = Option<Vec<String>>)]
    pub only: Audience,
    /// Ask before a command runs.
    pub confirm: bool,
    /// Ask even where a person said "don't ask again", and even if `confirm` is off.
    pub always_ask: bool,
    /// Each `host:port` that a command may ask to reach. With none, commands have no network.
    #[schema(value_type = Vec<String>)]
    pub network_hosts: Vec<Target>,
    /// For a chat's computer as a whole. `seconds` is for a call that asks for no other time.
    pub limits: Limits,
    /// The longest time that a call may ask for.
    pub max_seconds: u32,
    /// A computer ends after this long without a turn, terminal or preview.
    pub idle_seconds: u32,
}

/// The switch of a capability that has no other setting.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OnByDefault {
    pub enabled: bool,
    #[schema(value_type = Option<Vec<String>>)]
    pub only: Audience,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SubagentSettings {
    pub enabled: bool,
    #[schema(value_type = Option<Vec<String>>)]
    pub only: Audience,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WebSettings {
    pub enabled: bool,
    #[schema(value_type = Option<Vec<String>>)]
    pub only: Audience,
    /// Each `host:port` may be reached although its address is not public.
    #[schema(value_type = Vec<String>)]
    pub private_hosts: Vec<Target>,
}

/// For one command. execd's ceilings apply on top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub seconds: u32,
    pub memory_mib: u32,
    pub processes: u32,
    /// 100 is one CPU.
    pub cpu_percent: u32,
}

impl Capability {
    pub const ALL: &[Self] = &[
        Self::Commands,
        Self::Files,
        Self::Conversion,
        Self::Images,
        Self::Mcp,
        Self::Memory,
        Self::Projects,
        Self::Skills,
        Self::Subagents,
        Self::Web,
    ];

    pub fn noun(self) -> &'static str {
        match self {
            Self::Commands => "Commands",
            Self::Conversion => "File conversions",
            Self::Images => "Generated images",
            Self::Skills => "Skills",
            Self::Files => "File tools",
            Self::Mcp => "MCP tools",
            Self::Memory => "Memory tools",
            Self::Projects => "Project documents",
            Self::Subagents => "Subagents",
            Self::Web => "Web tools",
        }
    }
}

impl Settings {
    pub fn load(db: &Connection) -> Result<Self> {
        let stored: Option<Json<Self>> = db.value("SELECT document FROM settings", [])?;
        Ok(stored.map(|json| json.0).unwrap_or_default())
    }

    /// `ceilings` is `None` while execd is down; it applies them itself in any case.
    pub fn update(db: &Connection, patch: &Value, ceilings: Option<Limits>) -> Result<Self> {
        let current = Self::load(db)?;
        let mut settings = patch::merged(&current, patch)?;
        settings.site = settings.site.checked()?;
        if settings.commands.limits != current.commands.limits {
            settings.commands.limits.check(ceilings)?;
        }
        if settings.commands.idle_seconds == 0 {
            return Err(Error::invalid("An idle computer must last for at least a second."));
        }
        check_hosts(&settings.commands.network_hosts)?;
        settings.packages.check()?;
        db.run("REPLACE INTO settings (only, document) VALUES (1, ?)", [Json(&settings)])?;
        Ok(settings)
    }

    /// Whether it is on, and for whom.
    pub fn switch(&self, capability: Capability) -> (bool, &Audience) {
        match capability {
            Capability::Commands => (self.commands.enabled, &self.commands.only),
            Capability::Conversion => (self.conversion.enabled, &self.conversion.only),
            Capability::Skills => (self.skills.enabled, &self.skills.only),
            Capability::Files => (self.files.enabled, &self.files.only),
            Capability::Images => {
                (self.images.enabled && self.task_models.image.is_some(), &self.images.only)
            }
            Capability::Mcp => (self.mcp.enabled, &self.mcp.only),
            Capability::Memory => (self.memory.enabled, &self.memory.only),
            Capability::Projects => (self.projects.enabled, &self.projects.only),
            Capability::Subagents => (self.subagents.enabled, &self.subagents.only),
            Capability::Web => (self.web.enabled, &self.web.only),
        }
    }
}

impl CommandSettings {
    pub fn longest_seconds(&self) -> u32 {
        self.max_seconds.max(self.limits.seconds)
    }
}

impl Limits {
    /// For software and data work, and for large documents.
    pub const ROOMY: Self =
        Self { seconds: 600, memory_mib: 2048, processes: 512, cpu_percent: 200 };
    const FLOOR: Self = Self { seconds: 1, memory_mib: 16, processes: 8, cpu_percent: 10 };

    pub fn within(self, ceilings: Self) -> Self {
        Self {
            seconds: self.seconds.min(ceilings.seconds),
            memory_mib: self.memory_mib.min(ceilings.memory_mib),
            processes: self.processes.min(ceilings.processes),
            cpu_percent: self.cpu_percent.min(ceilings.cpu_percent),
        }
    }

    fn check(self, ceilings: Option<Self>) -> Result<()> {
        if Self::FLOOR.within(self) != Self::FLOOR {
            return Err(Error::Invalid(format!("A command needs at least {}.", Self::FLOOR)));
        }
        match ceilings {
            Some(ceilings) if self.within(ceilings) != self => Err(Error::Invalid(format!(
                "A command can have at most {ceilings}. The operator can raise that in execd.toml."
            ))),
            _ => Ok(()),
        }
    }
}

impl std::fmt::Display for Limits {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { seconds, memory_mib, processes, cpu_percent } = self;
        write!(
            formatter,
            "{seconds} s, {memory_mib} MiB, {processes} processes and {cpu_percent}% CPU"
        )
    }
}

impl From<wire::Limits> for Limits {
    fn from(wire::Limits { seconds, memory_mib, processes, cpu_percent }: wire::Limits) -> Self {
        Self { seconds, memory_mib, processes, cpu_percent }
    }
}

impl From<Limits> for wire::Limits {
    fn from(Limits { seconds, memory_mib, processes, cpu_percent }: Limits) -> Self {
        Self { seconds, memory_mib, processes, cpu_percent }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { seconds: 60, memory_mib: 512, processes: 64, cpu_percent: 100 }
    }
}

impl Default for ChatSettings {
    fn default() -> Self {
        Self { default_model: None, titles: true }
    }
}

impl Default for CommandSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            only: None,
            confirm: true,
            always_ask: false,
            network_hosts: Vec::new(),
            limits: Limits::default(),
            max_seconds: 600,
            idle_seconds: 15 * 60,
        }
    }
}

impl Default for OnByDefault {
    fn default() -> Self {
        Self { enabled: true, only: None }
    }
}

//! What package managers are told, so that they work through the gateway as they are typed.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::bundles::Bundle;

/// Corepack takes Yarn from a registry only when it is given one. No lock file gets this name.
pub(super) const COREPACK_REGISTRY: &str = "https://npm.gateway.invalid";
pub const COMPATIBLE: (&str, &str) = ("compatible.py", include_str!("inside/compatible.py"));

/// A refusal ends a client at once, since the gateway does the retrying. A question does not.
const PATIENT: &[(&str, &str)] = &[
    ("PIP_RETRIES", "0"),
    ("PIP_TIMEOUT", "900"),
    ("UV_HTTP_RETRIES", "0"),
    ("UV_HTTP_TIMEOUT", "900"),
    ("npm_config_fetch_retries", "0"),
    ("npm_config_fetch_timeout", "900000"),
    ("pnpm_config_fetch_retries", "0"),
    ("pnpm_config_fetch_timeout", "900000"),
    ("YARN_HTTP_RETRY", "0"),
    ("YARN_HTTP_TIMEOUT", "900000"),
    ("CARGO_NET_RETRY", "0"),
    ("CARGO_HTTP_TIMEOUT", "900"),
];

const UNASKED: &[(&str, &str)] = &[
    // Each would ask for a package that nobody wanted, or send the list of all of them.
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("npm_config_update_notifier", "false"),
    ("pnpm_config_update_notifier", "false"),
    ("npm_config_audit", "false"),
    ("npm_config_fund", "false"),
    // npm 12 would skip them and still report success. The sandbox is what contains them.
    ("npm_config_dangerously_allow_all_scripts", "true"),
    ("COREPACK_NPM_REGISTRY", COREPACK_REGISTRY),
    ("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0"),
];

/// On disk and for the chat, where the home folder is memory and for one sandbox.
const LASTING: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "/opt/packages/.cache"),
    ("XDG_DATA_HOME", "/opt/packages/share"),
    ("UV_TOOL_BIN_DIR", "/opt/packages/bin"),
    ("UV_LINK_MODE", "copy"),
    ("npm_config_cache", "/opt/packages/.cache/npm"),
    ("npm_config_prefix", "/opt/packages"),
    ("NODE_PATH", "/opt/packages/lib/node_modules"),
    ("CARGO_HOME", "/opt/packages/cargo"),
    ("CARGO_INSTALL_ROOT", "/opt/packages"),
    ("GOPATH", "/opt/packages/go"),
    ("GOBIN", "/opt/packages/bin"),
    ("GOFLAGS", "-modcacherw"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

pub(super) static PROGRAMS: LazyLock<Bundle> = LazyLock::new(|| {
    Bundle::built_in(&[
        COMPATIBLE,
        ("indexes.py", include_str!("inside/indexes.py")),
        ("installer.py", include_str!("inside/installer.py")),
    ])
});

pub(super) fn for_install() -> HashMap<String, String> {
    owned(&[PATIENT, UNASKED])
}

pub fn for_chat() -> HashMap<String, String> {
    owned(&[PATIENT, UNASKED, LASTING])
}

fn owned(lists: &[&[(&str, &str)]]) -> HashMap<String, String> {
    lists.concat().into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

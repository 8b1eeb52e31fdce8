//! Secrets that are tied to a host. The server holds a placeholder, and the gateway the secret.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::base::error::{Error, Result};
use crate::base::random;
use crate::base::target::Target;
use crate::features::credentials::{check_maskable, checked_header};
use crate::net::gateway::credentials::{Credential, Form};
use crate::store::secrets::Secret;

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = McpTiedSecret)]
pub struct Tied {
    /// The variable.
    pub name: String,
    /// `host:port`. The server reaches it only while it is among its `hosts`.
    #[schema(value_type = String)]
    pub host: Target,
    /// The only header in which the placeholder becomes the secret.
    #[serde(default = "usual_header")]
    pub header: String,
}

fn usual_header() -> String {
    "authorization".into()
}

/// Puts a placeholder in the place of each tied value.
pub fn untie(values: &mut BTreeMap<String, Secret>, tied: &[Tied]) -> Result<Vec<Credential>> {
    let (real, mut credentials) = (values.clone(), Vec::new());
    let mark = random::id();
    for Tied { name, host, header } in tied {
        let Some((number, (_, secret))) = real.iter().enumerate().find(|(_, it)| it.0 == name)
        else {
            continue;
        };
        check_maskable(secret)?;
        let placeholder = format!("placeholder-{number}-{mark}");
        values.insert(name.clone(), Secret::new(placeholder.clone()));
        credentials.push(Credential {
            id: None,
            of_site: false,
            host: host.clone(),
            path: String::new(),
            header: checked_header(header)?,
            secret: secret.clone(),
            form: Form::InPlaceOf(placeholder),
        });
    }
    Ok(credentials)
}

/// `names` are the server's variables, the site's and each person's. A slip in one would leave the
/// secret in the server unnoticed.
pub fn check(tied: &[Tied], names: &[String]) -> Result<()> {
    for Tied { name, header, .. } in tied {
        checked_header(header)?;
        if !names.contains(name) {
            return Err(Error::invalid(
                "A secret that is tied to a host must be one of the server's variables. Add it, or untie it.",
            ));
        }
    }
    Ok(())
}

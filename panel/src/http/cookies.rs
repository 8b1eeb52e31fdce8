//! The panel's cookies.

use axum::http::{HeaderMap, HeaderName, header};
use axum::response::AppendHeaders;

use super::App;
use crate::features::accounts::sign_in::NewLogin;
use crate::features::accounts::{logins, sso, throttle};
use crate::store::secrets::Secret;

pub const LOGIN: Cookie = Cookie::private("bulkhead_login", logins::LIFETIME_MS);
/// Outlasts logging out. It opens nothing; it only spares this browser others' failed attempts.
pub const BROWSER: Cookie = Cookie::private("bulkhead_browser", throttle::BROWSER_LIFETIME_MS);
pub const SSO_FLOW: Cookie = Cookie::private("bulkhead_sso", sso::FLOW_LIFETIME_MS);
/// Tells the page why a sign-on failed. In the address, anyone could put words in our mouth.
pub const SSO_PROBLEM: Cookie =
    Cookie { name: "bulkhead_sso_problem", lifetime_ms: 60_000, flags: "" };

pub type SetCookie = (HeaderName, String);

#[derive(Clone, Copy)]
pub struct Cookie {
    name: &'static str,
    lifetime_ms: i64,
    flags: &'static str,
}

impl Cookie {
    const fn private(name: &'static str, lifetime_ms: i64) -> Self {
        Self { name, lifetime_ms, flags: "; HttpOnly" }
    }

    pub fn read(self, headers: &HeaderMap) -> Option<Secret> {
        value(headers, self.name)
    }

    pub fn set(self, app: &App, value: &str) -> SetCookie {
        let https = app.public_url.as_ref().is_some_and(|url| url.scheme() == "https");
        let secure = if https { "; Secure" } else { "" };
        let (name, seconds, flags) = (self.name, self.lifetime_ms / 1000, self.flags);
        let path = if app.base().is_empty() { "/" } else { app.base() };
        let line =
            format!("{name}={value}; Path={path}; Max-Age={seconds}{flags}; SameSite=Lax{secure}");
        (header::SET_COOKIE, line)
    }

    pub fn clear(self, app: &App) -> SetCookie {
        Self { lifetime_ms: 0, ..self }.set(app, "")
    }
}

pub fn value(headers: &HeaderMap, name: &str) -> Option<Secret> {
    let lines = headers.get_all(header::COOKIE).iter();
    lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';')).find_map(|cookie| {
        let value = str::from_utf8(cookie).ok()?.trim().strip_prefix(name)?;
        Some(Secret::new(value.strip_prefix('=')?.to_owned()))
    })
}

pub fn admitting(app: &App, admission: &NewLogin) -> AppendHeaders<[SetCookie; 2]> {
    let NewLogin { login, browser, .. } = admission;
    AppendHeaders([LOGIN.set(app, login.expose()), BROWSER.set(app, browser.expose())])
}

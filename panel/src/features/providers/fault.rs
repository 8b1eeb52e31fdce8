//! Why a call failed, what may be done about it, and how to say so.

use std::time::Duration;

use reqwest::Response;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Failure;
use super::endpoint::read_up_to;
use crate::base::error::Error;
use crate::base::text::one_line;
use crate::store::secrets::Redactor;

const MAX_ERROR_BYTES: usize = 64 * 1024;
const MAX_QUOTE_CHARS: usize = 500;
pub const NO_VISION_SUMMARY: &str =
    "This model cannot read images. An admin should turn vision off in its settings.";
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(10);
const UNREADABLE: &str = "The provider's answer is not in the expected format. An admin should check its kind and base URL.";

/// How the providers and the common servers say that a request is too long, in lower case.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
    "maximum model length",
    "input token count",
    "request_too_large",
];
const STALE_REPLAY: &[&str] = &[
    "signature",
    "different conversation",
    "encrypted",
    "reasoning_content",
    "type 'reasoning'",
    "redacted_thinking",
];
const NO_VISION: &[&str] = &[
    "image_url is only supported",
    "variant `image_url`",
    "content must be a string",
    "image input",
    "support image",
    "support vision",
    "multimodal",
    "multi-modal",
];
const OVER_RATE: &[&str] = &["tokens per min"];
const FILTERED: &[&str] = &["content_filter", "content_policy_violation"];
const NO_TOOLS: &[&str] = &["support tool", "tool-call-parser", "--jinja"];
const NO_CREDIT: &[&str] = &["insufficient_quota", "credit balance"];
const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "authentication_error"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NextStep {
    GiveUp,
    /// After this wait, if the provider named one.
    Retry(Option<Duration>),
    Shorten,
    DropReplays,
    DropImages,
    DropOutputLimit,
    /// The request is refused for a reason that we do not know.
    Simplify,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub next_step: NextStep,
    pub status: Option<u16>,
    /// Our words: the cause and the way forward.
    summary: String,
    /// The peer's words, which leave only through `explain`.
    quote: String,
    /// The field that the peer objects to, if it names one.
    field: String,
}

impl Fault {
    pub fn new(summary: impl Into<String>) -> Self {
        Self {
            next_step: NextStep::GiveUp,
            status: None,
            summary: summary.into(),
            quote: String::new(),
            field: String::new(),
        }
    }

    pub fn temporary(summary: impl Into<String>) -> Self {
        Self { next_step: NextStep::Retry(None), ..Self::new(summary) }
    }

    pub fn quoting(self, quote: impl Into<String>) -> Self {
        Self { quote: quote.into(), ..self }
    }

    pub fn ended_early() -> Self {
        Self::temporary("The provider's reply broke off before its end. Try again.")
    }

    pub fn discarded(reason: String) -> Self {
        Self::temporary("The provider discarded the model's reply. Try again.").quoting(reason)
    }

    pub fn stopped(reason: String) -> Self {
        Self::new("The provider stopped this reply. Rephrase, or try another model.")
            .quoting(reason)
    }

    pub fn too_large(what: &str) -> Self {
        Self::new(format!(
            "The provider's reply exceeds the limit of {what}. Ask for less at once."
        ))
    }

    pub fn unreadable(detail: impl ToString) -> Self {
        Self::new(UNREADABLE).quoting(detail.to_string())
    }

    /// At the end of a stream, what cannot be read was cut short.
    pub fn or_ended_early(self) -> Self {
        if self.summary == UNREADABLE { Self::ended_early() } else { self }
    }

    pub fn unreachable(error: reqwest::Error) -> Self {
        let cause = anyhow::Error::new(error.without_url()).root_cause().to_string();
        let fault = if cause.contains("certificate") {
            Self::new(
                "The provider's TLS certificate is not trusted. \
                 An admin should check its base URL and this server's certificate authorities.",
            )
        } else {
            Self::temporary(
                "The provider cannot be reached. Check that it is running and that its base URL is right.",
            )
        };
        fault.quoting(cause)
    }

    /// For any status but success.
    pub async fn from_response(mut response: Response) -> Self {
        let status = response.status().as_u16();
        let headers = std::mem::take(response.headers_mut());
        if response.status().is_redirection() {
            let location = header(&headers, "location").unwrap_or_default();
            return Self::new(
                "The provider redirects to another address, and keys are never sent on. \
                 If that address is right, an admin should make it the base URL.",
            )
            .quoting(location);
        }
        let body = tokio::time::timeout(ERROR_BODY_TIMEOUT, read_up_to(response, MAX_ERROR_BYTES));
        let body = body.await.ok().and_then(Result::ok).unwrap_or_default();
        let text = String::from_utf8_lossy(&body);
        let body = serde_json::from_str(&text).unwrap_or_else(|_| {
            // The limit may have cut a credential in two, and half of one would not be recognised.
            let cut = body.len() > MAX_ERROR_BYTES;
            text.trim_end_matches(|c: char| cut && c.is_ascii_graphic()).into()
        });
        let mut fault = Self::classify(Some(status), &body);
        fault.next_step = match (header(&headers, "x-should-retry"), fault.next_step) {
            (Some("false"), NextStep::Retry(_)) => NextStep::GiveUp,
            (Some("true"), NextStep::GiveUp) => NextStep::Retry(retry_after(&headers)),
            (_, NextStep::Retry(wait)) => NextStep::Retry(retry_after(&headers).or(wait)),
            (_, next_step) => next_step,
        };
        fault
    }

    /// For an error that arrives within a stream.
    pub fn from_event(error: &Value) -> Self {
        let code = error["code"].as_u64().filter(|code| (400..600).contains(code));
        Self::classify(code.map(|code| code as u16), error)
    }

    fn classify(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let text = body.to_string().to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let refused = matches!(status, None | Some(400 | 413 | 422));
        let retry = NextStep::Retry(retry_delay(error));
        let (next_step, summary) = match status {
            _ if status == Some(402) || says(NO_CREDIT) => (
                NextStep::GiveUp,
                "The provider's account is out of credit. An admin must top it up.",
            ),
            _ if status == Some(401) || says(BAD_KEY) => (
                NextStep::GiveUp,
                "The provider refused the API key. An admin must enter a valid one.",
            ),
            Some(403) => (
                NextStep::GiveUp,
                "The provider denied access. An admin should check what the API key may use.",
            ),
            _ if says(OVER_RATE) && says(&["request too large"]) => (
                NextStep::DropOutputLimit,
                "This request needs more tokens than the provider's account may use in a minute. Start a new chat, or have an admin raise the account's tier.",
            ),
            _ if refused && says(FILTERED) => (
                NextStep::GiveUp,
                "The provider's content filter refused this request. Rephrase, or try another model.",
            ),
            _ if refused && says(&["tool_use_failed"]) => {
                (retry, "The provider discarded the model's reply. Try again.")
            }
            Some(429) => (retry, "The provider's rate limit was reached. Try again shortly."),
            _ if status == Some(413) || says(OVERFLOW) => (
                NextStep::Shorten,
                "The conversation is too long for this model. Start a new chat or choose a larger model.",
            ),
            _ if says(NO_TOOLS) => (
                NextStep::GiveUp,
                "This model cannot use tools. An admin should turn tools off in its settings.",
            ),
            _ if refused && says(STALE_REPLAY) => (
                NextStep::DropReplays,
                "The provider refused this chat's earlier reasoning. Try again in a new chat.",
            ),
            _ if (refused || matches!(status, Some(404 | 500))) && says(NO_VISION) => {
                (NextStep::DropImages, NO_VISION_SUMMARY)
            }
            Some(404 | 405) => (
                NextStep::GiveUp,
                "The provider has no such model or path. An admin should check the model's name and the base URL.",
            ),
            Some(408 | 409 | 500..) => (retry, "The provider is failing or overloaded. Try again."),
            None if says(&[
                "overloaded",
                "server_error",
                "api_error",
                "rate_limit",
                "throttling",
                "unavailable",
            ]) =>
            {
                (retry, "The provider is failing or overloaded. Try again.")
            }
            _ => (
                if matches!(status, Some(400 | 422)) {
                    NextStep::Simplify
                } else {
                    NextStep::GiveUp
                },
                "The provider reported an error. Try again or choose another model.",
            ),
        };
        let messages = [
            &error["message"],
            &body["error_description"],
            error,
            &body["detail"],
            &body["message"],
            &body["Message"],
        ];
        let quote = match messages.iter().find_map(|message| message.as_str()) {
            Some(page) if page.trim_start().starts_with('<') => "a web page".to_owned(),
            Some(message) => message.to_owned(),
            None => error.to_string(),
        };
        let field = error["param"].as_str().unwrap_or_default().to_owned();
        Self { next_step, status, summary: summary.to_owned(), quote, field }
    }

    /// Whether the peer used one of these lower-case words.
    pub fn mentions(&self, words: &[&str]) -> bool {
        let said = format!("{} {}", self.field, self.quote).to_lowercase();
        words.iter().any(|word| said.contains(word))
    }

    /// For a fault of the token endpoint, which was given a credential of its own.
    pub fn in_sign_in(self, summary: &str, redactor: &Redactor) -> Self {
        Self { summary: summary.into(), quote: redactor.error(&self.quote), ..self }
    }

    /// For a fault from before any request, which quotes no credential.
    pub fn into_error(self) -> Error {
        Error::Upstream(self.explain(&Redactor::default()))
    }

    pub fn summary(&self) -> &str {
        &self.summary
    }

    pub fn explain(&self, redactor: &Redactor) -> String {
        format!("{}{}", self.summary, self.details(redactor))
    }

    /// The status and the peer's words in brackets. Safe to show: redacted first, and only then shortened.
    pub fn details(&self, redactor: &Redactor) -> String {
        let quote = one_line(&redactor.error(&self.quote), MAX_QUOTE_CHARS);
        match (self.status, quote.is_empty()) {
            (Some(status), true) => format!(" (HTTP {status})"),
            (Some(status), false) => format!(" (HTTP {status}: {quote})"),
            (None, true) => String::new(),
            (None, false) => format!(" ({quote})"),
        }
    }

    pub fn failure(&self, redactor: &Redactor) -> Failure {
        let overflow = matches!(self.next_step, NextStep::Shorten | NextStep::DropOutputLimit);
        Failure { message: self.explain(redactor), overflow, status: self.status }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Some(wait) = header(headers, "retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let text = header(headers, "retry-after")?;
    seconds(text).or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        date.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}

/// Google names the wait in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|item| item["retryDelay"].as_str())?;
    seconds(delay.strip_suffix('s')?)
}

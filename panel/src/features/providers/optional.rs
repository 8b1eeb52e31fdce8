//! The parts of a request that a model can answer without.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Effort;

/// In the order in which they are given up: the least missed first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OptionalPart {
    ToolStreaming,
    ReasoningSummary,
    EncryptedReasoning,
    CacheHints,
    /// The name `max_tokens`, where a server wants `max_completion_tokens`.
    MaxTokensName,
    /// One that a caller of the API sets always stays.
    OutputLimit,
    /// With `top_p`.
    Temperature,
    EffortNone,
    EffortLow,
    EffortMedium,
    EffortHigh,
    EffortXhigh,
    EffortMax,
    Thinking,
    UsageReport,
}

impl OptionalPart {
    pub fn effort(level: Effort) -> Self {
        match level {
            Effort::None => Self::EffortNone,
            Effort::Low => Self::EffortLow,
            Effort::Medium => Self::EffortMedium,
            Effort::High => Self::EffortHigh,
            Effort::Xhigh => Self::EffortXhigh,
            Effort::Max => Self::EffortMax,
        }
    }

    pub(super) fn is_effort(self) -> bool {
        (Self::EffortNone..=Self::EffortMax).contains(&self)
    }

    /// By which a refusal names it, in lower case.
    pub(super) fn words(self) -> &'static [&'static str] {
        match self {
            Self::ToolStreaming => &["eager_input_streaming"],
            Self::ReasoningSummary => &["summar", "display", "include_thoughts", "includethoughts"],
            Self::EncryptedReasoning => &["encrypted"],
            Self::CacheHints => &["cache"],
            Self::MaxTokensName => &["max_completion_tokens"],
            Self::OutputLimit => {
                &["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"]
            }
            Self::Temperature => &["temperature", "top_p"],
            Self::Thinking => &["thinking"],
            Self::UsageReport => &["stream_options", "include_usage"],
            _ => &["effort", "reasoning", "thinking"],
        }
    }

    /// Budgets depend on the usage report, and a server may ignore a name that it does not know.
    pub(super) fn goes_only_if_named(self) -> bool {
        matches!(self, Self::UsageReport | Self::MaxTokensName)
    }
}

/// What is tried when a model does not take `level`; `None` is the model's own default.
pub fn nearest_effort(level: Effort) -> Option<Effort> {
    match level {
        Effort::None => Some(Effort::Low),
        Effort::Medium | Effort::Xhigh => Some(Effort::High),
        Effort::Max => Some(Effort::Xhigh),
        Effort::Low | Effort::High => None,
    }
}

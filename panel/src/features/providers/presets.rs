//! Well-known providers, to fill in the form.

use serde::Serialize;
use utoipa::ToSchema;

use super::Kind;

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[schema(as = ProviderPreset)]
pub struct Preset<'a> {
    pub label: &'a str,
    pub name: &'a str,
    pub kind: Kind,
    pub base_url: &'a str,
    /// It runs on this machine, and needs no key.
    pub local: bool,
    pub hint: Option<&'a str>,
}

pub const PRESETS: &[Preset] = &[
    hosted("OpenAI", "openai", Kind::OpenaiResponses, "https://api.openai.com/v1"),
    hosted("Anthropic", "anthropic", Kind::Anthropic, "https://api.anthropic.com/v1"),
    hosted("Google Gemini", "gemini", Kind::Gemini, "https://generativelanguage.googleapis.com/v1beta"),
    hosted("Google Vertex AI", "vertex", Kind::Vertex, "https://aiplatform.googleapis.com/v1").with_hint("Paste a service account's JSON key file. For one region, use https://REGION-aiplatform.googleapis.com."),
    hosted("Azure OpenAI", "azure", Kind::OpenaiResponses, "https://RESOURCE.openai.azure.com/openai/v1").with_hint("Replace RESOURCE with your resource's name, and enter your deployments as the models."),
    hosted("OpenRouter", "openrouter", Kind::OpenaiChat, "https://openrouter.ai/api/v1"),
    hosted("DeepSeek", "deepseek", Kind::OpenaiChat, "https://api.deepseek.com/v1"),
    hosted("Mistral", "mistral", Kind::OpenaiChat, "https://api.mistral.ai/v1"),
    hosted("Groq", "groq", Kind::OpenaiChat, "https://api.groq.com/openai/v1"),
    hosted("xAI", "xai", Kind::OpenaiChat, "https://api.x.ai/v1"),
    local("Ollama", "ollama", "http://127.0.0.1:11434/v1").with_hint("Ollama sets the context size itself, often to 4,096 tokens. If you raise OLLAMA_CONTEXT_LENGTH, raise it in the model's settings too."),
    local("llama.cpp", "llama-cpp", "http://127.0.0.1:8080/v1").with_hint("For tools, start llama-server with --jinja."),
    local("LM Studio", "lm-studio", "http://127.0.0.1:1234/v1").with_hint("Load the model first, so that its context size can be read."),
    local("vLLM", "vllm", "http://127.0.0.1:8000/v1").with_hint("For tools, start vLLM with --enable-auto-tool-choice and --tool-call-parser."),
];

const fn hosted<'a>(label: &'a str, name: &'a str, kind: Kind, base_url: &'a str) -> Preset<'a> {
    Preset { label, name, kind, base_url, local: false, hint: None }
}

const fn local<'a>(label: &'a str, name: &'a str, base_url: &'a str) -> Preset<'a> {
    Preset { local: true, ..hosted(label, name, Kind::OpenaiChat, base_url) }
}

impl<'a> Preset<'a> {
    const fn with_hint(self, hint: &'a str) -> Self {
        Self { hint: Some(hint), ..self }
    }
}

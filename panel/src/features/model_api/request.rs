//! A caller's Chat Completions request, in no provider's dialect. Fields that cannot change what
//! the caller gets back, such as `user` and `store`, are ignored.

use serde::Deserialize;
use serde_json::Value;

use super::ApiError;
use super::intake::{checked_weight, count_values};
use super::messages::{self, Message};
use crate::base::error::{Error, Result};
use crate::features::providers::estimate::{item_tokens, tokens, tool_tokens};
use crate::features::providers::{
    CallerOptions, Effort, Format, Model, Purpose, Request, ToolChoice, ToolSpec, check_temperature,
};

const MAX_TOOLS: usize = 512;
const MAX_STOPS: usize = 32;
const MAX_STOP_BYTES: usize = 1000;

pub struct Asked {
    pub model: String,
    pub request: Request,
    pub stream: bool,
    pub include_usage: bool,
}

#[derive(Deserialize)]
struct Body {
    model: String,
    messages: Vec<Message>,
    stream: Option<bool>,
    #[serde(default)]
    stream_options: Value,
    tools: Option<Vec<Tool>>,
    #[serde(default)]
    tool_choice: Value,
    parallel_tool_calls: Option<bool>,
    #[serde(default)]
    response_format: Value,
    max_tokens: Option<u32>,
    max_completion_tokens: Option<u32>,
    reasoning_effort: Option<String>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    frequency_penalty: Option<f64>,
    presence_penalty: Option<f64>,
    seed: Option<i64>,
    stop: Option<OneOrMore>,
    n: Option<u32>,
    logprobs: Option<bool>,
    audio: Option<Value>,
    functions: Option<Value>,
    web_search_options: Option<Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text or a list of texts")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

#[derive(Deserialize)]
struct Tool {
    function: Option<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    description: Option<String>,
    #[serde(default)]
    parameters: Value,
    strict: Option<bool>,
}

impl Asked {
    pub fn weigh(bytes: &[u8]) -> Result<usize> {
        let values = count_values(bytes);
        checked_weight(bytes.len(), values)?;
        checked_weight(bytes.len(), values + messages::values_in_arguments(bytes)?)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let body: Body = super::from_json(bytes)?;
        body.check()?;
        let (tools, strict_tools) = tools(body.tools.unwrap_or_default())?;
        // Clients spell out the neutral values, which some models refuse.
        let options = CallerOptions {
            top_p: body.top_p.filter(|top_p| *top_p != 1.0),
            frequency_penalty: body.frequency_penalty.filter(|penalty| *penalty != 0.0),
            presence_penalty: body.presence_penalty.filter(|penalty| *penalty != 0.0),
            seed: body.seed,
            stop: stop(body.stop)?,
            tool_choice: tool_choice(&body.tool_choice, &tools)?,
            one_call_at_most: body.parallel_tool_calls == Some(false),
            strict_tools,
            format: format(body.response_format)?,
        };
        let (system, items) = messages::conversation(body.messages)?;
        let sizes = items.iter().map(item_tokens).chain(tools.iter().map(tool_tokens));
        let request = Request {
            purpose: Purpose::Api,
            cache_key: String::new(),
            estimated_tokens: sizes.fold(tokens(&system), u32::saturating_add),
            effort: body.reasoning_effort.map(effort).transpose()?,
            temperature: body.temperature,
            max_output_tokens: body.max_completion_tokens.or(body.max_tokens),
            system,
            items,
            tools,
            options,
        };
        let include_usage = body.stream_options["include_usage"] == true;
        Ok(Self { model: body.model, request, stream: body.stream == Some(true), include_usage })
    }

    /// A chat says what it leaves out. This API cannot, so it refuses.
    pub fn check_fits(&self, model: &Model) -> Result<(), ApiError> {
        let (tokens, window) = (self.request.estimated_tokens, model.context_tokens);
        // Ollama would cut the prompt without a word. Hosted providers count for themselves.
        if model.settings.context_from_server && tokens > window {
            return Err(ApiError::too_long(format!(
                "The prompt has about {tokens} tokens, and the model takes {window}. Shorten it."
            )));
        }
        let lack = match self.request.images().find(|image| !model.can_see(image)) {
            _ if !model.settings.chat => "is not for chats",
            Some(image) if image.is_pdf() => "takes no PDFs",
            Some(_) => "takes no images",
            None if !model.tools && !self.request.tools.is_empty() => "takes no tools",
            None => return Ok(()),
        };
        Err(Error::Invalid(format!("The model {} {lack}. Choose another.", model.id)).into())
    }
}

impl Body {
    fn check(&self) -> Result<()> {
        check_temperature(self.temperature)?;
        if self.max_completion_tokens.or(self.max_tokens) == Some(0) {
            return Err(Error::invalid("The limit on tokens must be at least 1, or be left out."));
        }
        let unsupported = [
            (self.n.is_some_and(|n| n != 1), "n must be 1. Send one request for each answer."),
            (self.logprobs == Some(true), "This API gives no logprobs. Leave that field out."),
            (self.audio.is_some(), "This API gives no audio. Leave that field out."),
            (
                self.functions.is_some(),
                "This API does not take the older field functions. Send them as tools.",
            ),
            (
                self.web_search_options.is_some(),
                "This API does not search the web. Leave web_search_options out.",
            ),
        ];
        unsupported
            .iter()
            .find(|(asked, _)| *asked)
            .map_or(Ok(()), |(_, why)| Err(Error::invalid(why)))
    }
}

/// Also gives the names of the strict ones.
fn tools(given: Vec<Tool>) -> Result<(Vec<ToolSpec>, Vec<String>)> {
    if given.len() > MAX_TOOLS {
        return Err(Error::Invalid(format!("A request can have at most {MAX_TOOLS} tools.")));
    }
    let (mut tools, mut strict_tools) = (Vec::new(), Vec::new());
    for tool in given {
        // A provider's own tools, such as a web search, would act for the caller outside the gate.
        let Function { name, description, parameters, strict } = tool
            .function
            .ok_or_else(|| Error::invalid("Only tools of the type function are supported."))?;
        if !ToolSpec::is_valid_name(&name) {
            return Err(Error::Invalid(format!(
                "The tool's name \"{name:.100}\" must be 1 to 64 letters, digits, _ or -."
            )));
        }
        strict_tools.extend((strict == Some(true)).then(|| name.clone()));
        tools.push(ToolSpec { name, description: description.unwrap_or_default(), parameters });
    }
    Ok((tools, strict_tools))
}

fn tool_choice(given: &Value, tools: &[ToolSpec]) -> Result<ToolChoice> {
    let named = tools.iter().find(|tool| given["function"]["name"] == tool.name);
    match (given.as_str(), named) {
        _ if given.is_null() => Ok(ToolChoice::Auto),
        (Some("auto"), _) => Ok(ToolChoice::Auto),
        (Some("none"), _) => Ok(ToolChoice::None),
        (Some("required"), _) if !tools.is_empty() => Ok(ToolChoice::Required),
        (_, Some(tool)) => Ok(ToolChoice::Named(tool.name.clone())),
        _ => Err(Error::invalid(
            "tool_choice must be auto or none, or else required or a function, with that among the tools.",
        )),
    }
}

fn format(given: Value) -> Result<Format> {
    let described = &given["json_schema"];
    match given["type"].as_str() {
        _ if given.is_null() => Ok(Format::Text),
        Some("text") => Ok(Format::Text),
        Some("json_object") => Ok(Format::Json),
        Some("json_schema") if described["schema"].is_object() => Ok(Format::Schema {
            name: described["name"].as_str().unwrap_or("answer").to_owned(),
            schema: described["schema"].clone(),
            strict: described["strict"] == true,
        }),
        _ => Err(Error::invalid(
            "response_format must be text, json_object, or json_schema with a schema.",
        )),
    }
}

fn stop(given: Option<OneOrMore>) -> Result<Vec<String>> {
    let mut all = match given {
        None => Vec::new(),
        Some(OneOrMore::One(one)) => vec![one],
        Some(OneOrMore::More(all)) => all,
    };
    all.retain(|stop| !stop.is_empty());
    if all.len() > MAX_STOPS || all.iter().any(|stop| stop.len() > MAX_STOP_BYTES) {
        return Err(Error::Invalid(format!(
            "stop can have {MAX_STOPS} sequences of up to {MAX_STOP_BYTES} bytes."
        )));
    }
    Ok(all)
}

fn effort(level: String) -> Result<Effort> {
    if level == "minimal" {
        return Ok(Effort::Low);
    }
    serde_json::from_value(level.into()).map_err(|_| {
        Error::invalid("reasoning_effort must be none, minimal, low, medium, high, xhigh or max.")
    })
}

//! What a tool provides, and how a call gets from the model's JSON to the gate.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rusqlite::Connection;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::arguments;
use super::context::Context;
use crate::agent::gate::{Action, Facts, Group, Resolved, Unresolved};
use crate::base::error::{Error, Result};
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;
use crate::features::workspaces::Workspace;

/// A built-in tool. A value of the type is one call, with all that it needs to run.
pub trait Tool: Resolve {
    const NAME: &str;
    const GROUP: Group;

    fn spec(facts: &Facts) -> Spec;

    /// What the call would do. The gate's rules decide whether it may.
    fn action(&self) -> Action<'_>;

    fn run(self, context: &Context<'_>) -> impl Future<Output = Result<ToolResult>> + Send;
}

/// Turns the names in a call's arguments into the things that they name.
///
/// A tool that needs only its arguments derives `Clone` and `Deserialize` instead.
pub trait Resolve: Sized + Send + 'static {
    type Arguments: Clone + Send + Sync + 'static;
    /// What `look_up` learns from execd, or `()`.
    type Found: Send + 'static;

    /// A group that these arguments need besides the tool's own.
    fn further_group(_: &Self::Arguments) -> Option<Group> {
        None
    }

    /// Runs just before each decision, outside its transaction.
    fn look_up(
        _: &Self::Arguments,
        _: &Workspace,
    ) -> impl Future<Output = Option<Result<Self::Found>>> + Send {
        async { None }
    }

    /// Runs in the decision's transaction. `found` is an error unless `look_up` gave a value, so a
    /// call that needs one is never asked about ahead of its turn.
    fn resolve(
        arguments: Self::Arguments,
        found: Result<Self::Found>,
        db: &Connection,
        facts: &Facts,
    ) -> Result<Self>;
}

impl<T: DeserializeOwned + Clone + Send + Sync + 'static> Resolve for T {
    type Arguments = T;
    type Found = ();

    fn resolve(arguments: T, _: Result<()>, _: &Connection, _: &Facts) -> Result<T> {
        Ok(arguments)
    }
}

/// What a model is told about a tool.
pub struct Spec {
    description: String,
    parameters: Value,
}

impl Spec {
    /// Descriptions are terse: every tool's is sent with every request, also to small models.
    pub fn new(description: impl Into<String>, required: &[&str], properties: Value) -> Self {
        let parameters =
            json!({ "type": "object", "properties": properties, "required": required });
        Self { description: description.into(), parameters }
    }
}

/// A tool's line in the list of all tools.
pub struct Listed {
    pub name: &'static str,
    pub group: Group,
    pub parse: fn(&Value) -> Result<Parsed, String>,
    spec: fn(&Facts) -> Spec,
}

impl Listed {
    pub const fn of<T: Tool<Arguments: DeserializeOwned>>() -> Self {
        let parse = |given: &Value| Ok(Parsed::new::<T>(T::GROUP, arguments::parse(given)?));
        Self { name: T::NAME, group: T::GROUP, parse, spec: T::spec }
    }

    pub fn spec(&self, facts: &Facts) -> ToolSpec {
        let Spec { description, parameters } = (self.spec)(facts);
        ToolSpec { name: self.name.into(), description, parameters }
    }
}

/// A call to any tool, once its arguments have been parsed.
#[derive(Clone)]
pub struct Parsed(Arc<dyn AnyArguments>);

impl Parsed {
    pub(super) fn new<T: Resolve + Runnable>(group: Group, arguments: T::Arguments) -> Self {
        Self(Arc::new(ArgumentsOf::<T> { group, arguments }))
    }

    /// For a question ahead of the call's turn.
    pub fn as_it_is(&self) -> Unresolved<Call> {
        self.0.as_it_is()
    }

    /// For a decision.
    pub async fn looked_up(&self, workspace: &Workspace) -> Unresolved<Call> {
        self.0.looked_up(workspace).await
    }
}

/// A call to any tool, once it has been resolved. Only `tools::run` can run it.
pub struct Call(pub(super) Box<dyn Runnable>);

impl Resolved for Call {
    fn action(&self) -> Action<'_> {
        self.0.describe()
    }
}

pub(super) trait Runnable: Send {
    fn describe(&self) -> Action<'_>;
    fn start<'a>(self: Box<Self>, context: &'a Context<'_>) -> BoxFuture<'a, Result<ToolResult>>;
}

impl<T: Tool> Runnable for T {
    fn describe(&self) -> Action<'_> {
        self.action()
    }

    fn start<'a>(self: Box<Self>, context: &'a Context<'_>) -> BoxFuture<'a, Result<ToolResult>> {
        self.run(context).boxed()
    }
}

trait AnyArguments: Send + Sync {
    fn as_it_is(&self) -> Unresolved<Call>;
    fn looked_up<'a>(&'a self, workspace: &'a Workspace) -> BoxFuture<'a, Unresolved<Call>>;
}

struct ArgumentsOf<T: Resolve> {
    group: Group,
    arguments: T::Arguments,
}

impl<T: Resolve + Runnable> ArgumentsOf<T> {
    fn with(&self, found: Option<Result<T::Found>>) -> Unresolved<Call> {
        let (arguments, found) = (self.arguments.clone(), found.unwrap_or(Err(Error::Internal)));
        Unresolved {
            groups: [self.group].into_iter().chain(T::further_group(&arguments)).collect(),
            resolve: Box::new(|db, facts| {
                Ok(Call(Box::new(T::resolve(arguments, found, db, facts)?)))
            }),
        }
    }
}

impl<T: Resolve + Runnable> AnyArguments for ArgumentsOf<T> {
    fn as_it_is(&self) -> Unresolved<Call> {
        self.with(None)
    }

    fn looked_up<'a>(&'a self, workspace: &'a Workspace) -> BoxFuture<'a, Unresolved<Call>> {
        T::look_up(&self.arguments, workspace).map(|found| self.with(found)).boxed()
    }
}

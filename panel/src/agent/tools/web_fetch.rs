use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Resolve, Spec, Tool};
use crate::agent::gate::{Action, Facts, Group, rules};
use crate::base::error::{Error, Result};
use crate::features::chats::ToolResult;
use crate::features::web::copies::{self, PageCopy};
use crate::features::web::provenance::{self, Origin};
use crate::features::web::{self, Answer, Fetch, WebAddress};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    url: WebAddress,
    page: Option<usize>,
}

pub enum WebFetch {
    First {
        address: WebAddress,
        origin: Option<Origin>,
    },
    /// Later pages come from the chat's copy.
    Later {
        address: WebAddress,
        page: usize,
    },
}

impl Resolve for WebFetch {
    type Arguments = Arguments;
    type Found = ();

    fn resolve(given: Arguments, _: Result<()>, db: &Connection, facts: &Facts) -> Result<Self> {
        let address = given.url;
        Ok(match given.page {
            Some(page @ 2..) => Self::Later { address, page },
            _ => Self::First { origin: provenance::origin(db, &facts.owned, &address)?, address },
        })
    }
}

impl Tool for WebFetch {
    const NAME: &str = "web_fetch";
    const GROUP: Group = Group::WebPages;

    fn spec(_: &Facts) -> Spec {
        Spec::new(
            "Read a web page or PDF. Copy URLs exactly. Cite web sources as [title](url).",
            &["url"],
            json!({ "url": { "type": "string" }, "page": { "type": "integer" } }),
        )
    }

    fn action(&self) -> Action<'_> {
        match self {
            Self::First { address, origin } => Action::FetchPage { address, origin: *origin },
            Self::Later { .. } => Action::ReadPageCopy,
        }
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        match self {
            Self::First { address, origin } => first_page(context, address, origin).await,
            Self::Later { address, page } => later_page(context, address, page).await,
        }
    }
}

async fn later_page(context: &Context<'_>, address: WebAddress, page: usize) -> Result<ToolResult> {
    let chat = context.workspace.chat().clone();
    let copy = context.host.core.db.read(move |db| copies::find(db, &chat, &address)).await?;
    let copy = copy.ok_or_else(|| {
        Error::invalid("There are no further pages on hand for that URL. Fetch it without `page`.")
    })?;
    show(context, &copy, Some(page))
}

async fn first_page(
    context: &Context<'_>,
    asked: WebAddress,
    origin: Option<Origin>,
) -> Result<ToolResult> {
    let (core, chat) = (context.host.core, context.workspace.chat().clone());
    let trust = rules::fetch_trust(origin, context.allowed_by);
    let guarded = core.egress.guarded(context.facts.settings.web.private_hosts.clone());
    let fetching = web::fetch(&guarded, &core.execd, chat.user_id(), &asked, trust.may_roam);
    let Fetch { answer, leads } = context.unless_stopped(fetching).await?;
    let (result, copy) = match answer {
        Answer::Redirect(to) => {
            let told = format!("{asked} redirects to another site. To go there, fetch {to}");
            (ToolResult::failure(told), None)
        }
        Answer::Page(source, text) => {
            let copy = PageCopy { source, text };
            (show(context, &copy, None)?, Some(copy))
        }
    };
    let stored = core.db.write(move |db| {
        if trust.vouches_for_links {
            provenance::note_found(db, &chat, &leads)?;
        }
        copy.map_or(Ok(()), |copy| copies::keep(db, &chat, &asked, &copy))
    });
    stored.await.map(|()| result)
}

fn show(
    context: &Context<'_>,
    PageCopy { source, text }: &PageCopy,
    page: Option<usize>,
) -> Result<ToolResult> {
    let body = match text.trim() {
        "" => "[The page has no text. It may need JavaScript, which is not run.]".into(),
        text => context.page(text, page)?,
    };
    let output = format!("{}\n{}\n\n{body}", source.title, source.url);
    Ok(ToolResult { sources: vec![source.clone()], ..ToolResult::success(output.trim_start()) })
}

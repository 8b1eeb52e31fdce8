use rusqlite::Connection;
use serde::Deserialize;
use serde_json::json;

use super::context::Context;
use super::tool::{Resolve, Spec, Tool};
use crate::agent::gate::{Action, Facts, Group, rules};
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::base::target::Target;
use crate::features::chats::ToolResult;
use crate::features::web::copies::{self, PageCopy};
use crate::features::web::provenance::{self, Origin};
use crate::features::web::{self, Answer, Fetch, WebAddress};

const LINKS_A_WRITE: usize = 1000;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    url: WebAddress,
    page: Option<usize>,
}

pub enum WebFetch {
    Request {
        address: WebAddress,
        origin: Option<Origin>,
    },
    /// A later page, or the first again soon after.
    FromCopy {
        address: WebAddress,
        page: usize,
    },
}

impl Resolve for WebFetch {
    type Arguments = Arguments;
    type Found = ();

    fn resolve(given: Arguments, _: Result<()>, db: &Connection, facts: &Facts) -> Result<Self> {
        let address = given.url;
        let fetched_at = copies::fetched_at(db, &facts.owned, &address)?;
        let is_fresh = fetched_at.is_some_and(|at| now_ms() - at < rules::COPY_IS_FRESH_MS);
        Ok(match given.page.unwrap_or(1) {
            page if page > 1 || is_fresh => Self::FromCopy { address, page },
            _ => Self::Request { origin: provenance::origin(db, &facts.owned, &address)?, address },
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
            Self::Request { address, origin } => Action::FetchPage { address, origin: *origin },
            Self::FromCopy { .. } => Action::ReadPageCopy,
        }
    }

    async fn run(self, context: &Context<'_>) -> Result<ToolResult> {
        match self {
            Self::Request { address, origin } => request(context, address, origin).await,
            Self::FromCopy { address, page } => from_copy(context, address, page).await,
        }
    }
}

async fn from_copy(context: &Context<'_>, address: WebAddress, page: usize) -> Result<ToolResult> {
    let chat = context.workspace.chat().clone();
    let copy = context.host.core.db.read(move |db| copies::find(db, &chat, &address)).await?;
    let copy = copy.ok_or_else(|| {
        Error::invalid("There are no further pages on hand for that URL. Fetch it without `page`.")
    })?;
    let mut result = show(context, &copy, Some(page))?;
    if page <= 1 {
        let minutes = (now_ms() - copy.fetched_at) / 60_000;
        result.output += &format!(
            "\n[This is the copy from {minutes} min ago. For a new one, the user can send the address.]"
        );
    }
    Ok(result)
}

async fn request(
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
            let copy = PageCopy { source, text, fetched_at: now_ms() };
            (show(context, &copy, None)?, Some(copy))
        }
    };
    for leads in leads.chunks(LINKS_A_WRITE).filter(|_| trust.vouches_for_links) {
        let (chat, leads) = (chat.clone(), leads.to_vec());
        core.db.write_piece(move |db| provenance::note(db, &chat, &leads, Origin::Link)).await?;
    }
    let stored = core.db.write_piece(move |db| {
        if let Some(PageCopy { source, .. }) = &copy {
            let read = WebAddress::parse(&source.url)?;
            if guarded.lists(&Target::of(read.url())?) {
                provenance::note_private_host(db, &chat, &read)?;
            }
        }
        copy.map_or(Ok(()), |copy| copies::keep(db, &chat, &asked, &copy))
    });
    stored.await.map(|()| result)
}

fn show(
    context: &Context<'_>,
    PageCopy { source, text, .. }: &PageCopy,
    page: Option<usize>,
) -> Result<ToolResult> {
    let body = match text.trim() {
        "" => "[The page has no text. It may need JavaScript, which is not run.]".into(),
        text => context.page(text, page)?,
    };
    let output = format!("{}\n{}\n\n{body}", source.title, source.url);
    Ok(ToolResult { sources: vec![source.clone()], ..ToolResult::success(output.trim_start()) })
}

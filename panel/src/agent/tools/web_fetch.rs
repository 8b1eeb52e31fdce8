use serde_json::json;

use super::Context;
use crate::agent::gate::WebFetch;
use crate::base::error::{Error, Result};
use crate::features::chats::ToolResult;
use crate::features::providers::ToolSpec;
use crate::features::web::copies::{self, PageCopy};
use crate::features::web::{self, Answer, Fetch, WebAddress, provenance};

pub fn spec() -> ToolSpec {
    super::spec(
        "web_fetch",
        "Read a web page or PDF. Copy URLs exactly. Cite web sources as [title](url).",
        &["url"],
        json!({ "url": { "type": "string" }, "page": { "type": "integer" } }),
    )
}

/// `approved` is whether a person saw this very address and said yes.
pub async fn run(context: &Context<'_>, call: WebFetch, approved: bool) -> Result<ToolResult> {
    let (core, chat) = (context.host.core, context.workspace.chat().clone());
    if !call.reads_on() {
        return first_page(context, call.url, approved).await;
    }
    let copy = core.db.read(move |db| copies::find(db, &chat, &call.url)).await?;
    let copy = copy.ok_or_else(|| {
        Error::invalid("There are no further pages on hand for that URL. Fetch it without `page`.")
    })?;
    show(context, &copy, call.page)
}

async fn first_page(
    context: &Context<'_>,
    asked: WebAddress,
    approved: bool,
) -> Result<ToolResult> {
    let (core, chat) = (context.host.core, context.workspace.chat().clone());
    let (owned, address) = (chat.clone(), asked.clone());
    // Any other address holds the model's own words, which the site could hand on to a third
    // party by a redirect, or hand back as a link.
    let known = core.db.read(move |db| provenance::origin(db, &owned, &address)).await?.is_some();
    let vouched_for = known || approved;

    let guarded = core.egress.guarded(context.settings.web.private_hosts.clone());
    let fetching = web::fetch(&guarded, &core.execd, chat.user_id(), &asked, known);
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
        if vouched_for {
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

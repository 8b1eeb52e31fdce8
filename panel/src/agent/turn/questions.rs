//! Puts the question of a running sandbox to the chat's owner, whether or not a turn is running.

use std::time::Duration;

use super::Turns;
use crate::agent::events::Event;
use crate::agent::gate::approvals::{self, Decision};
use crate::agent::gate::sandbox;
use crate::base::clock::now_ms;
use crate::base::error::{Error, Result};
use crate::exec::{Asking, TunnelSpec, Want};
use crate::features::chats::OwnedChat;

impl Turns {
    /// Must be polled to its end, which takes the card away however it went.
    pub async fn put(&self, Asking { spec, want, mut answer }: Asking) {
        let outcome = self.ask(spec, want, answer.closed()).await;
        let _ = answer.send(outcome);
    }

    async fn ask(
        &self,
        spec: TunnelSpec,
        want: Want,
        given_up: impl Future<Output = ()>,
    ) -> Result<bool> {
        let what = match &want {
            Want::Packages { .. } => "packages".into(),
            Want::Git(git) if git.changes.is_empty() => format!("access to {}", git.repository),
            Want::Git(git) => format!("the push to {}", git.repository),
        };
        let chat = self.core.db.read(move |db| OwnedChat::check(db, &spec.user_id, &spec.subject));
        let room = self.room(&chat.await?).await?;
        let mut answers = room.answers.subscribe();
        let asked = room.commit(move |db, chat, events| {
            let approval = sandbox::ask(db, chat, &want)?;
            events.record(Event::Approval(approval.clone())).map(|()| approval)
        });
        let approval = asked.await?;

        let answered = async {
            while answers.changed().await.is_ok() {
                let id = approval.id.clone();
                if !matches!(
                    self.core.db.read(move |db| approvals::answer_to(db, &id)).await,
                    Ok(None)
                ) {
                    return;
                }
            }
        };
        let left = Duration::from_millis((approval.expires_at - now_ms()).max(0) as u64);
        tokio::select! {
            _ = tokio::time::timeout(left, answered) => {}
            () = given_up => {}
        }
        let spent = room.commit(move |db, chat, events| {
            let answer = approvals::answer_to(db, &approval.id)?;
            if answer.is_none() {
                events.record(Event::ApprovalAnswered {
                    id: approval.id,
                    decision: Decision::Deny,
                })?;
            }
            approvals::spend(db, chat, &approval.call).map(|()| answer)
        });
        match spent.await? {
            Some((Decision::Once, _)) => Ok(false),
            Some((Decision::Chat | Decision::ChatAny, _)) => Ok(true),
            Some((Decision::Deny, note)) => {
                Err(Error::Forbidden(format!("The user denied {what}. {note}").trim_end().into()))
            }
            None => Err(Error::Forbidden(format!(
                "The user was asked about {what}, and did not answer in time."
            ))),
        }
    }
}

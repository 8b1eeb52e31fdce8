//! Remembers the parts that a model refuses. That changes it for everyone, so neither one person's
//! unusual request nor one stray refusal may cause it.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::complete::Target;
use super::prompt::Prompt;
use super::simplify::Simplifier;
use super::{CallerOptions, OptionalPart, Providers, Purpose, Request, store};

/// By model, the parts whose absence has once ended a refusal that did not name them.
pub type Suspects = Mutex<BTreeSet<(String, OptionalPart)>>;

impl Providers {
    /// `answered` is the prompt that the provider took in the end.
    pub(super) async fn remember_refusals(
        &self,
        target: &Target<'_>,
        request: &Request,
        answered: &Prompt<'_>,
        simplifier: &Simplifier,
    ) {
        let (model, taken) = (&target.model.id, answered.optional_parts());
        self.suspects.lock().retain(|(of, part)| of != model || !taken.contains(part));
        let parts = simplifier.refused_parts().filter(|(part, _)| is_usual(request, *part));
        let parts = parts.filter_map(|(part, was_named)| {
            (was_named || !self.suspects.lock().insert((model.clone(), part))).then_some(part)
        });
        let parts: Vec<_> = parts.collect();
        if parts.is_empty() {
            return;
        }
        let (id, name) = (target.provider_id.to_owned(), target.model.name.clone());
        let saved = self.db.write(move |db| {
            store::update_model(db, &id, &name, |settings| {
                settings.refused.extend(parts);
                settings.refused.sort();
                settings.refused.dedup();
            })
        });
        // If this is lost, the next call finds it out again.
        let _ = saved.await;
    }
}

fn is_usual(request: &Request, part: OptionalPart) -> bool {
    request.options == CallerOptions::default()
        && match part {
            OptionalPart::Temperature => request.temperature.is_none(),
            _ if request.purpose != Purpose::Api => true,
            _ => request.temperature.is_none() && request.effort.is_none(),
        }
}

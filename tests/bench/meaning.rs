//! Searching a project: how long it takes over 100,000 passages, and what a real model finds.

use std::time::Duration;

use bulkhead_tests::{Daemon, FakeEmbedder, Site};
use serde_json::{Value, json};

use crate::corpus::{Corpus, word};
use crate::timing::{Samples, memory_mib, report_ratio};

const PASSAGES: u64 = 100_000;
const DOCUMENTS: usize = 300;
/// Invented rules, each with a question in other words. The pairs are model-labelled.
const POLICIES: &str = include_str!("policies.json");

struct Project {
    site: Site,
    id: String,
}

impl Project {
    async fn start() -> Self {
        let site = Site::with_settings(json!({ "chats": { "titles": false } })).await;
        Self { id: site.admin.post("/projects", json!({ "name": "Bench" })).await.id(), site }
    }

    /// Returns how many passages it has.
    async fn add(&self, number: usize, text: String) -> u64 {
        let path = format!("/projects/{}/documents/{number}.txt", self.id);
        self.site.admin.put_bytes(&path, text).await.ok()["parts"].as_u64().unwrap()
    }

    async fn embed(&self, base_url: &str, model: &str) {
        self.site.admin.use_embeddings(base_url, model).await;
        loop {
            let indexing =
                &self.site.admin.get(&format!("/projects/{}", self.id)).await.ok()["indexing"];
            assert_eq!(indexing["problem"], Value::Null);
            if indexing["done"] == indexing["total"] {
                return;
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    async fn search(&self, query: &str) -> Value {
        let chat = json!({ "model": "fake/fake-model", "project": self.id });
        let chat = self.site.admin.post("/chats", chat).await.id();
        self.site.call(&chat, "project_search", json!({ "query": query })).await
    }

    /// As the panel times the call, which includes embedding the question.
    async fn time(&self, queries: &[String]) -> Samples {
        let mut samples = Samples::default();
        for query in queries {
            samples.push(Duration::from_millis(
                self.search(query).await["duration_ms"].as_u64().unwrap(),
            ));
        }
        samples
    }

    async fn idle_memory(&mut self) -> f64 {
        self.site.instance.restart().await;
        self.search(&word(5000)).await;
        memory_mib(self.site.instance.pid(Daemon::Panel).await, "RssAnon")
    }
}

pub async fn speed() {
    let (mut project, mut corpus) = (Project::start().await, Corpus::default());
    let (mut documents, mut passages) = (0, 0);
    while passages < PASSAGES {
        documents += 1;
        passages += project.add(documents, corpus.text(50_000)).await;
    }
    let questions = Vec::from_iter((0..40).map(|_| corpus.text(8) + "?"));
    let (memory, keywords) = (project.idle_memory().await, project.time(&questions).await);
    project.embed(&FakeEmbedder::start(384).await.base_url, "model").await;
    let (memory_after, both) = (project.idle_memory().await, project.time(&questions).await);
    let work = format!("a question over {passages} passages, against keywords alone");
    report_ratio(&work, both.median(), keywords.median(), "ms");
    report_ratio("the same at 90%", both.percentile(90), keywords.percentile(90), "ms");
    report_ratio("the panel's own memory after a search", memory_after, memory, "MiB");
}

pub async fn quality(base_url: &str, model: &str) {
    let set: Value = serde_json::from_str(POLICIES).unwrap();
    let list = |name: &str| set[name].as_array().unwrap();
    let line = |name: &str, number: usize| list(name)[number % list(name).len()].as_str().unwrap();
    let (project, policies) = (Project::start().await, list("policies"));
    for number in 0..DOCUMENTS {
        let notes =
            || [number, number / 3 + 7, number / 7 + 19].map(|it| line("notes", it)).join(" ");
        let body =
            policies.get(number).map_or_else(notes, |it| it["text"].as_str().unwrap().into());
        project
            .add(number, format!("{}\n\n{body}\n\n{}", line("heads", number), line("feet", number)))
            .await;
    }
    for way in ["keywords alone", "meaning and keywords"] {
        let (mut first, mut among_four) = (0, 0);
        for (number, policy) in policies.iter().enumerate() {
            let found = project.search(policy["question"].as_str().unwrap()).await;
            let place =
                (0..4).find(|it| found["citations"][it]["document"] == format!("{number}.txt"));
            first += usize::from(place == Some(0));
            among_four += usize::from(place.is_some());
        }
        println!(
            "  {way}: of {} questions, {among_four} in the top four and {first} first",
            policies.len()
        );
        if way == "keywords alone" {
            project.embed(base_url, model).await;
        }
    }
}

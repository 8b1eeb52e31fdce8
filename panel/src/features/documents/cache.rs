//! The text of recently read documents, so that each further page costs no sandbox.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Document;

const MAX_BYTES: usize = 32 << 20;
const MAX_DOCUMENTS: usize = 256;
/// Also how long the text of a deleted file stays in memory, where nothing can ask for it.
const MAX_IDLE: Duration = Duration::from_secs(600);

/// With the chat in the key, nobody is handed another's text.
#[derive(PartialEq)]
pub struct Key {
    pub chat: String,
    pub path: String,
    pub version: String,
}

/// The most recently used come first.
#[derive(Default)]
pub struct Cache(Mutex<VecDeque<(Key, Instant, Arc<Document>)>>);

impl Cache {
    pub fn get(&self, key: &Key) -> Option<Arc<Document>> {
        let mut entries = self.0.lock();
        let index = entries.iter().position(|(held, ..)| held == key)?;
        let (key, _, document) = entries.remove(index)?;
        entries.push_front((key, Instant::now(), document.clone()));
        Some(document)
    }

    pub fn insert(&self, key: Key, document: Arc<Document>) {
        let (mut entries, mut bytes) = (self.0.lock(), 0);
        entries.push_front((key, Instant::now(), document));
        entries.truncate(MAX_DOCUMENTS);
        entries.retain(|(.., document)| {
            bytes += document.text.len();
            bytes <= MAX_BYTES
        });
    }

    pub fn forget_idle(&self) {
        self.0.lock().retain(|(_, used, _)| used.elapsed() < MAX_IDLE);
    }
}

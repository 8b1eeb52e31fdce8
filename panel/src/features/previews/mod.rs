//! Previews: a page of the workspace, or a port of the chat's computer, shown in a frame.
//!
//! A preview answers only while a tab of its owner's has it open. Nothing about it is stored.

mod address;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use address::{Address, Layout, Place, is_localhost};
use bulkhead_proto::WorkspacePath;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::base::digest::sha256;
use crate::base::error::{Error, Result};
use crate::features::chats::OwnedChat;
use crate::features::live_access::LiveAccess;
use crate::store::secrets::Secret;

/// A tab that is out of sight renews only once a minute.
const LEASE: Duration = Duration::from_secs(90);
const MAX_VIEWERS_PER_USER: usize = 32;

#[derive(Clone, Debug)]
pub enum Source {
    /// The whole workspace, for a page in `folder`.
    Files {
        folder: WorkspacePath,
        checkpoint: Option<u64>,
    },
    Port(u16),
}

pub struct Preview {
    pub access: LiveAccess,
    pub source: Source,
    pub address: Address,
    /// Ends its transfers and WebSockets.
    pub closed: CancellationToken,
}

/// A frame in some tab, under an id that the tab chose.
pub struct Viewer<'a> {
    pub id: &'a str,
    /// Where its browser reaches the panel.
    pub panel: &'a Url,
    /// Its browser could not reach a site of the preview's own.
    pub opaque: bool,
}

pub struct Previews {
    pub layout: Layout,
    open: Mutex<HashMap<Place, Open>>,
}

struct Open {
    preview: Arc<Preview>,
    /// When each viewer's lease runs out.
    viewers: HashMap<String, Instant>,
}

impl Previews {
    pub fn new(layout: Layout) -> Self {
        Self { layout, open: Mutex::default() }
    }

    /// Opens a preview or renews its lease. `true` if it is new: see to `close` when access is lost.
    pub fn open(
        &self,
        access: LiveAccess,
        source: Source,
        viewer: &Viewer,
    ) -> Result<(Arc<Preview>, bool)> {
        let address = self.address(&access, &source, viewer);
        let mut open = self.open.lock();
        let user = access.chat.user_id();
        let own = open.values().filter(|it| it.preview.access.chat.user_id() == user);
        let others = own.flat_map(|it| {
            it.viewers.keys().filter(|id| *id != viewer.id || !it.is_of(&access.chat))
        });
        if others.count() >= MAX_VIEWERS_PER_USER {
            return Err(Error::TooMany(format!(
                "You have {MAX_VIEWERS_PER_USER} previews open. Close one first."
            )));
        }
        // A viewer shows one thing at a time.
        open.retain(|place, it| *place == address.place || it.without(&access.chat, viewer.id));
        let is_new = !open.contains_key(&address.place);
        let entry = open.entry(address.place.clone()).or_insert_with(|| {
            let preview = Preview { access, source, address, closed: CancellationToken::new() };
            Open { preview: Arc::new(preview), viewers: HashMap::new() }
        });
        entry.viewers.insert(viewer.id.into(), Instant::now() + LEASE);
        Ok((entry.preview.clone(), is_new))
    }

    pub fn at(&self, place: &Place) -> Result<Arc<Preview>> {
        self.open.lock().get(place).map(|it| it.preview.clone()).ok_or_else(not_open)
    }

    pub fn shown_by(&self, chat: &OwnedChat, viewer: &str) -> Result<Arc<Preview>> {
        let open = self.open.lock();
        let found = open.values().find(|it| it.is_of(chat) && it.viewers.contains_key(viewer));
        found.map(|it| it.preview.clone()).ok_or_else(not_open)
    }

    pub fn leave(&self, chat: &OwnedChat, viewer: &str) {
        self.open.lock().retain(|_, it| it.without(chat, viewer));
    }

    pub fn close(&self, preview: &Arc<Preview>) {
        self.open.lock().retain(|_, it| !Arc::ptr_eq(&it.preview, preview));
    }

    /// Returns once no viewer is left.
    pub async fn abandoned(&self, preview: &Preview) {
        while let Some(next) = self.next_expiry(preview) {
            let expiry = tokio::time::sleep_until(next);
            if preview.closed.run_until_cancelled(expiry).await.is_none() {
                return;
            }
        }
    }

    fn next_expiry(&self, preview: &Preview) -> Option<Instant> {
        let mut open = self.open.lock();
        let viewers = &mut open.get_mut(&preview.address.place)?.viewers;
        viewers.retain(|_, expiry| *expiry > Instant::now());
        viewers.values().min().copied()
    }

    /// Derived from the login's secret, so that nobody can guess it, and yet a page finds its
    /// storage again, and an open one outlasts a restart of the panel.
    fn address(&self, access: &LiveAccess, source: &Source, viewer: &Viewer) -> Address {
        let (login, chat) = (access.credential.secret.expose(), access.chat.id());
        let derive = |purpose: &str| {
            let input = format!("{purpose} {chat} {} {source:?} {login}", viewer.panel);
            address::name_from(&sha256(input))
        };
        let key = Secret::new(derive("key"));
        let own_site = self.layout.own_site(viewer.panel, &derive("host"), key);
        own_site.filter(|_| !viewer.opaque).unwrap_or_else(|| {
            // It has no storage to find again, so its name need not outlive the frame.
            self.layout.under_path(viewer.panel, &derive(&format!("path {}", viewer.id)))
        })
    }
}

impl Open {
    fn is_of(&self, chat: &OwnedChat) -> bool {
        self.preview.access.chat.id() == chat.id()
    }

    /// Whether anyone else has it open.
    fn without(&mut self, chat: &OwnedChat, viewer: &str) -> bool {
        if self.is_of(chat) {
            self.viewers.remove(viewer);
        }
        !self.viewers.is_empty()
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.preview.closed.cancel();
    }
}

pub fn not_open() -> Error {
    Error::NotFound("This preview is not open. Open it from its chat's workspace.".into())
}

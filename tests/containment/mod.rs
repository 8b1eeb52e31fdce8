//! What the daemons, their sandboxes and a model that obeys anyone cannot do.

mod caller;
mod daemons;
mod injection;
mod promises;
mod revocation;

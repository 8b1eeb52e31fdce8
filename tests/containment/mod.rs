//! What the daemons and their sandboxes cannot do.

mod daemons;

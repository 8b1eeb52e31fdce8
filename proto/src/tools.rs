//! How the panel runs `bulkhead-tools`, and what its exit status says.

/// Where every sandbox has it.
pub const PROGRAM: &str = "/opt/bulkhead-tools";

/// The cause is on stderr.
pub const BAD_FILE: u8 = 3;
/// stderr names the program that the host lacks.
pub const MISSING_PROGRAM: u8 = 4;
pub const TOO_LARGE: u8 = 5;
/// The file does not say how its text is encoded.
pub const UNKNOWN_ENCODING: u8 = 6;

/// A folder of one of these names, or with one of these files, is one that tools can make again.
pub const REBUILDABLE_NAMES: [&str; 3] = ["node_modules", "__pycache__", ".pnpm-store"];
pub const REBUILDABLE_MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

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

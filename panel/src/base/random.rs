//! Unguessable values from the kernel's generator.

pub fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    // Going on without randomness would hand out guessable tokens.
    assert!(getrandom::fill(&mut bytes).is_ok(), "the kernel gave no random bytes");
    bytes
}

/// Names a row. Unique across tables, and valid as an id for execd.
pub fn id() -> String {
    hex::encode(bytes::<10>())
}

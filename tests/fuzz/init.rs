//! Each message between execd and a sandbox's init is one line, and arrives as it was sent.
#![no_main]
#![allow(dead_code, reason = "execd is no library, so its files are included whole")]

#[path = "../../execd/src/sandbox"]
mod sandbox {
    mod descriptors;
    pub mod init;
    mod landlock;
    mod listen;
    mod plan;
    pub mod reaper;
    mod seccomp;
    mod spawner;
}
#[path = "../../execd/src/base"]
mod base {
    pub mod config;
    pub mod sys;
}

use sandbox::init::{Confined, Orders};
use sandbox::reaper::Ended;

fn check<Message: serde::Serialize + serde::de::DeserializeOwned>(text: &str) {
    let Ok(message) = serde_json::from_str::<Message>(text) else { return };
    let line = serde_json::to_string(&message).unwrap();
    assert!(!line.contains('\n'));
    let received: Message = serde_json::from_str(&line).unwrap();
    assert_eq!(serde_json::to_string(&received).unwrap(), line);
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    check::<Orders>(text);
    check::<Confined>(text);
    check::<Ended>(text);
});

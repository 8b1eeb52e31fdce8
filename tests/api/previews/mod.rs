//! Previews of the workspace's pages and of the computer's ports.

mod access;
mod pages;
mod ports;

//! How large the spaces are and when they are collected.

mod config;

pub use config::HeapConfig;

#![allow(dead_code, unused_imports)]
mod error;
mod mutate;
mod sandbox;
mod syntax;
mod weave;
mod workspace;
fn main() {}

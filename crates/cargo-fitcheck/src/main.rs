//! The `cargo-fitcheck` program. All of its code is in the library, so that tests can drive the engine directly.

fn main() -> std::process::ExitCode {
    cargo_fitcheck::main()
}

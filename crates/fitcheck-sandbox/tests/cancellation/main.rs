//! Tests of cancellation and of signals. Cancellation is global to a process, so the tests run one after the other.

#[cfg(unix)]
mod unix;

fn main() {
    #[cfg(unix)]
    unix::main();
}

//! The executor for async properties and machines.

/// Runs a future to completion on this thread, as an async `#[property]` does.
///
/// With the `tokio` feature, each call gets a new tokio runtime with timers and I/O. The runtime's tasks end when
/// the call returns. Without the feature, the future must not need a runtime.
///
/// # Panics
///
/// With the `tokio` feature, if a tokio runtime is already running on this thread. A property reports that panic as
/// an error in the test's set-up, not as a counterexample.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    run(future)
}

#[cfg(feature = "tokio")]
fn run<T>(future: impl Future<Output = T>) -> T {
    if is_in_runtime() {
        crate::run::misuse(
            "`block_on`, which async properties and machines use, cannot start inside a running tokio runtime\n\n\
             help: use `#[test]`, not `#[tokio::test]`; in async code, await the future or `machine.run_async(steps)`",
        );
    }
    tokio::runtime::Builder::new_current_thread().enable_all().build().expect("could not start tokio").block_on(future)
}

/// Returns whether this thread is driving a tokio runtime, and so may not block.
///
/// Having a runtime handle is not proof: a `spawn_blocking` thread has a handle too, and may block. The only way to
/// tell the two apart is to try blocking.
#[cfg(feature = "tokio")]
pub fn is_in_runtime() -> bool {
    tokio::runtime::Handle::try_current().is_ok_and(|handle| {
        let _quiet = crate::run::PanicOutput::muted();
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| handle.block_on(async {}))).is_err()
    })
}

#[cfg(not(feature = "tokio"))]
fn run<T>(future: impl Future<Output = T>) -> T {
    use std::sync::Arc;
    use std::task::{Context, Poll, Wake, Waker};
    use std::thread::{self, Thread};

    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = std::pin::pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}

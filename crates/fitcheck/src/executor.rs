//! Runs a future to its end.

/// Runs a future on this thread, as an async `#[property]` does.
///
/// With the `tokio` feature, each call gets a new tokio runtime with timers and I/O, whose tasks end
/// with the call. Without it, the future must not need a runtime.
///
/// # Panics
///
/// With that feature, if a tokio runtime is running on this thread. In a property that is an error, and no counterexample.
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

/// A thread of `spawn_blocking` has a handle too, and may block. Only trying tells them apart.
#[cfg(feature = "tokio")]
fn is_in_runtime() -> bool {
    tokio::runtime::Handle::try_current().is_ok_and(|handle| {
        let _quiet = crate::run::Quiet::set(true);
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
    let (waker, mut future) = (Waker::from(Arc::new(Unpark(thread::current()))), std::pin::pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}

//! Runs a future to its end.

/// Runs a future on this thread, as an async `#[property]` does.
///
/// With the `tokio` feature, each call gets a new tokio runtime with timers and I/O, whose tasks end
/// with the call. Without it, the future must not need a runtime.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    run(future)
}

#[cfg(feature = "tokio")]
fn run<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().expect("could not start tokio").block_on(future)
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

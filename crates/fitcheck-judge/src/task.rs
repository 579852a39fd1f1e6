//! Lets a trial be written as ordinary code, although it must pause at each request.
//!
//! A trial is an `async` function, which the compiler turns into a state machine. No runtime is involved:
//! [`Task::resume`] runs the function up to its next request, and returns that request.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::{Basis, Pass, Request, Response, TestResult};

/// Carries requests out of a paused function, and responses back in.
#[derive(Default)]
pub struct Mailbox {
    request: Cell<Option<Request>>,
    response: Cell<Option<Response>>,
    elapsed: Cell<Duration>,
    last_basis: RefCell<Basis>,
    passes: RefCell<Vec<Pass>>,
    /// What the responses that are not passes rest on.
    other_basis: RefCell<Basis>,
}

impl Mailbox {
    /// Pauses the calling function until a worker has done what is requested.
    pub async fn ask(&self, request: Request) -> Response {
        self.request.set(Some(request));
        poll_fn(|_| self.response.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// The time that workers have spent on this function's requests so far.
    pub fn elapsed(&self) -> Duration {
        self.elapsed.get()
    }

    /// What the last response rests on.
    pub fn last_basis(&self) -> Basis {
        self.last_basis.borrow().clone()
    }

    /// What all the responses so far rest on.
    pub fn whole_basis(&self) -> Basis {
        let mut basis = self.other_basis.borrow().clone();
        self.passes.borrow().iter().for_each(|pass| basis.add(&pass.basis));
        basis
    }

    /// The runs so far, and what the other responses rest on. Absent unless every test has run once and passed.
    pub fn separate_passes(&self) -> Option<(Vec<Pass>, Basis)> {
        let (passes, other_basis) = (self.passes.borrow(), self.other_basis.borrow());
        let test_runs: usize = passes.iter().map(|pass| pass.basis.tests.len()).sum();
        let are_separate = other_basis.tests.is_empty() && test_runs == self.whole_basis().tests.len();
        are_separate.then(|| (passes.clone(), other_basis.clone()))
    }
}

/// Where a task has stopped: at a request, or at its end.
pub enum Pause<T> {
    Asks(Request),
    Returns(T),
}

/// A paused function.
pub struct Task<T> {
    function: Pin<Box<dyn Future<Output = T>>>,
    mailbox: Rc<Mailbox>,
}

impl<T> Task<T> {
    /// The function must pause only by asking through the mailbox that it is given.
    pub fn new(function: impl AsyncFnOnce(Rc<Mailbox>) -> T + 'static) -> Self {
        let mailbox = Rc::new(Mailbox::default());
        Self { function: Box::pin(function(mailbox.clone())), mailbox }
    }

    /// Hands over the response to the last request, with what it rests on and the time that the worker took.
    pub fn deliver(&self, response: Response, basis: Basis, elapsed: Duration) {
        match &response {
            Response::Ran(seen) if seen.result == TestResult::Passed => {
                self.mailbox.passes.borrow_mut().push(Pass { basis: basis.clone(), changes_value: seen.changed_value });
            }
            _ => self.mailbox.other_basis.borrow_mut().add(&basis),
        }
        self.mailbox.last_basis.replace(basis);
        self.mailbox.response.set(Some(response));
        self.mailbox.elapsed.set(self.mailbox.elapsed() + elapsed);
    }

    pub fn resume(&mut self) -> Pause<T> {
        match self.function.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(value) => Pause::Returns(value),
            Poll::Pending => Pause::Asks(self.mailbox.request.take().expect("a task pauses only to make a request")),
        }
    }
}

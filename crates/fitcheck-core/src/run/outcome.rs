//! What a property may take and return.

use std::fmt::Debug;

use super::case::Fault;
use crate::generate::for_each_tuple;

/// A type that a property may return.
///
/// `()` always passes, and a `bool` passes if it is true. A `Result` passes if it is `Ok` of a value that passes.
#[diagnostic::on_unimplemented(
    message = "a property cannot return `{Self}`",
    note = "return `()`, `bool`, or a `Result` of either"
)]
pub trait Outcome {
    #[doc(hidden)]
    fn judge(self) -> Result<(), Fault>;
}

impl Outcome for () {
    #[inline(always)]
    fn judge(self) -> Result<(), Fault> {
        Ok(())
    }
}

impl Outcome for bool {
    #[inline(always)]
    fn judge(self) -> Result<(), Fault> {
        if self { Ok(()) } else { Err(Fault::False) }
    }
}

impl<T: Outcome, E: Debug> Outcome for Result<T, E> {
    fn judge(self) -> Result<(), Fault> {
        self.map_err(|error| Fault::Error(format!("{error:?}")))?.judge()
    }
}

/// A way to name the type `!`, which stable Rust allows only as a function's return type.
#[doc(hidden)]
pub trait Returns {
    type Output;
}

impl<T> Returns for fn() -> T {
    type Output = T;
}

/// A closure that always panics returns `!`.
impl Outcome for <fn() -> ! as Returns>::Output {
    fn judge(self) -> Result<(), Fault> {
        self
    }
}

/// A function of 1 to 12 arguments that returns an [`Outcome`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a property",
    note = "a property takes 1 to 12 owned arguments, and returns `()`, `bool`, or a `Result` of either"
)]
pub trait Property<Arguments> {
    /// The function's return type.
    type Output: Outcome;

    #[doc(hidden)]
    fn call(&mut self, arguments: Arguments) -> Self::Output;
    #[doc(hidden)]
    fn describe(arguments: &Arguments) -> String;
}

macro_rules! property {
    ($($name:ident $index:tt)*) => {
        impl<Function: FnMut($($name),*) -> R, R: Outcome, $($name: Debug),*> Property<($($name,)*)> for Function {
            type Output = R;

            #[inline(always)]
            fn call(&mut self, arguments: ($($name,)*)) -> R {
                self($(arguments.$index),*)
            }

            fn describe(arguments: &($($name,)*)) -> String {
                match &[$(format!("{:?}", arguments.$index)),*][..] {
                    [only] => format!("input = {only}"),
                    all => format!("input = ({})", all.join(", ")),
                }
            }
        }
    };
}

for_each_tuple!(property);

//! The same inputs, described to each library in its own way.

pub mod crab;
pub mod fit;
#[cfg(feature = "hegel")]
pub mod hegeltest;
pub mod prop;
pub mod quick;

/// A function that runs a test on one library's inputs, and shrinks the first input that fails.
///
/// The test returns `true` if it passes.
pub type Driver<T> = Box<dyn Fn(Plan, &dyn Fn(T) -> bool)>;

/// The settings for one run of a [`Driver`].
#[derive(Clone, Copy)]
pub struct Plan {
    pub seed: u64,
    /// The number of cases to try. `None` stands for the library's default.
    pub cases: Option<u32>,
}

/// The libraries, in the order of the tables' columns.
pub const NAMES: &[&str] = &[
    "fitcheck",
    "proptest",
    "quickcheck",
    "crabcheck",
    #[cfg(feature = "hegel")]
    "hegeltest",
];

/// An array with a [`Driver`] for each of [`NAMES`]. `drivers!(int)` calls the function `int` in each library's module.
macro_rules! drivers {
    ($inputs:ident) => {
        [
            $crate::tools::fit::$inputs(),
            $crate::tools::prop::$inputs(),
            $crate::tools::quick::$inputs(),
            $crate::tools::crab::$inputs(),
            #[cfg(feature = "hegel")]
            $crate::tools::hegeltest::$inputs(),
        ]
    };
}
pub(crate) use drivers;

/// Defines a library's drivers. The line `int: i32 = GENERATOR;` becomes `pub fn int() -> Driver<i32>`, which passes
/// the generator to the function `drive` of the same module.
macro_rules! inputs {
    ($($name:ident: $ty:ty = $generator:expr;)*) => {$(
        pub fn $name() -> super::Driver<$ty> {
            Box::new(|plan, test| drive(plan, $generator, test))
        }
    )*};
}
use inputs;

#[derive(Clone, Debug, fitcheck::Arbitrary)]
#[allow(dead_code, reason = "it is only generated")]
pub struct Account {
    id: u64,
    age: u8,
    balance: f64,
    is_active: bool,
    #[from(fitcheck::generate::string(16))]
    pub name: String,
}

#[derive(Clone, Debug, fitcheck::Arbitrary)]
#[allow(dead_code, reason = "it is only generated")]
pub enum Tree {
    Leaf(i32),
    Node(Box<Tree>, Box<Tree>),
}

impl Tree {
    pub fn nodes(&self) -> usize {
        if let Self::Node(left, right) = self { 1 + left.nodes() + right.nodes() } else { 1 }
    }
}

//! The same inputs, described to each library in its own way.

pub mod fit;
#[cfg(feature = "hegel")]
pub mod hegeltest;
pub mod prop;
pub mod quick;

/// Runs a test, which says whether it passed, on a library's inputs until it fails and is shrunk.
pub type Driver<T> = Box<dyn Fn(Plan, &dyn Fn(T) -> bool)>;

#[derive(Clone, Copy)]
pub struct Plan {
    pub seed: u64,
    /// `None` for the library's default.
    pub cases: Option<u32>,
}

pub const NAMES: &[&str] = &[
    "fitcheck",
    "proptest",
    "quickcheck",
    #[cfg(feature = "hegel")]
    "hegeltest",
];

/// A driver for each of [`NAMES`], from the function of this name in each library's module.
macro_rules! drivers {
    ($inputs:ident) => {
        [
            $crate::tools::fit::$inputs(),
            $crate::tools::prop::$inputs(),
            $crate::tools::quick::$inputs(),
            #[cfg(feature = "hegel")]
            $crate::tools::hegeltest::$inputs(),
        ]
    };
}
pub(crate) use drivers;

/// Defines a library's function for each kind of input.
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

//! Operations: the closures that the command injects into the tested crate, with their types erased.

use std::any::{Any, TypeId, type_name};
use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use crate::Input;
use crate::wire::NOT_READY;

/// An argument or a result, of any type.
pub type Value = Box<dyn Any>;
/// A function that decodes a value of one type from a request.
pub type Maker = fn(&mut Input) -> Option<Value>;
/// A function that prints a value of one type.
pub type Shower = fn(&dyn Any) -> String;
/// A function that takes a result apart. It gives the first part as `Ok`, or the second as `Err`. The parts are
/// described at [`crate::wire::INNER_VALUE`].
pub type Split = fn(Value) -> Result<Value, Value>;
/// An operation's closure. It moves each argument out of its slot.
type Erased = Box<dyn Fn(&[ManuallyDrop<Value>]) -> Value + Send + Sync>;

static REGISTERED: Mutex<Vec<Operation>> = Mutex::new(Vec::new());

thread_local! {
    static KEPT: RefCell<HashMap<TypeId, Value>> = RefCell::default();
}

/// Keeps the value that a function pointer is to return, since such a function cannot capture it.
pub fn keep<T: 'static>(value: T) {
    // The earlier value may borrow from an earlier call, so it must not be dropped.
    std::mem::forget(KEPT.with_borrow_mut(|kept| kept.insert(TypeId::of::<T>(), Box::new(value))));
}

/// The last value of this type that was given to [`keep`].
pub fn kept<T: Clone + 'static>() -> T {
    KEPT.with_borrow(|kept| kept[&TypeId::of::<T>()].downcast_ref::<T>().cloned()).expect("the key is the value's type")
}

/// What the caller can do with the values of one type.
#[derive(Clone, Copy)]
pub struct Kind {
    /// The compiler's name for the type.
    pub name: &'static str,
    pub make: Option<Maker>,
    pub show: Option<Shower>,
    /// Whether the type implements `PartialEq`.
    pub compares: bool,
}

pub(crate) struct Operation {
    pub id: usize,
    pub call: Erased,
    pub parameters: Vec<Kind>,
    /// The kinds of the whole result, of its first part and of its second part.
    pub results: [Kind; 3],
    pub split: Split,
    /// Gives the `Display` text of the result's second part.
    pub error_text: Option<Shower>,
}

/// Adds an operation to the program's list. Only `operation!` calls this.
pub fn register(
    id: usize,
    call: Erased,
    parameters: &[Kind],
    results: [Kind; 3],
    split: Split,
    error_text: Option<Shower>,
) {
    REGISTERED.lock().unwrap().push(Operation {
        id,
        call,
        parameters: parameters.to_vec(),
        results,
        split,
        error_text,
    });
}

/// Takes all registered operations, in order of id.
pub(crate) fn take_registered() -> Vec<Operation> {
    let mut operations = std::mem::take(&mut *REGISTERED.lock().unwrap());
    operations.sort_by_key(|operation| operation.id);
    operations
}

/// The result of a future that does not wait. There is no runtime that could wake one that does.
pub fn ready<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => panic!("{NOT_READY}"),
    }
}

/// Runs code before `main`. An operation registers itself in this way, so `main` needs no path to the operation's
/// module, which may be private.
#[macro_export]
macro_rules! before_main {
    ($($code:tt)*) => {
        const _: () = {
            extern "C" fn register() {
                $($code)*
            }
            #[used]
            #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            #[cfg_attr(not(any(target_vendor = "apple", windows)), unsafe(link_section = ".init_array"))]
            static BEFORE_MAIN: extern "C" fn() = register;
        };
    };
}

/// Registers a closure as an operation. It needs one distinct name for each of the closure's parameters.
#[macro_export]
macro_rules! operation {
    ($id:literal, ($($argument:ident)*), $closure:expr) => {
        $crate::before_main! {
            use $crate::choose::*;
            let closure = $closure;
            let (($($argument,)*), result) = $crate::Callable::types(&closure);
            let (split, first, second) = (&&&&result).parts();
            let results = [$crate::kind!(result), $crate::kind!(first), $crate::kind!(second)];
            $crate::register($id, $crate::Callable::erase(closure), &[$($crate::kind!($argument)),*], results, split, (&&second).displayer());
        }
    };
}

/// The [`Kind`] of the type that an [`Of`] stands for. See [`crate::choose`] for the references.
#[macro_export]
macro_rules! kind {
    ($of:ident) => {
        $crate::Kind { name: $of.name(), make: (&&$of).maker(), show: (&&&$of).shower(), compares: (&&$of).compares() }
    };
}

/// A value that stands for the type `T`. With it, a macro can ask about a type that the macro cannot name.
pub struct Of<T>(PhantomData<T>);

impl<T> Of<T> {
    pub(crate) const IT: Self = Self(PhantomData);

    pub fn name(&self) -> &'static str {
        type_name::<T>()
    }
}

/// A closure with up to twelve parameters.
pub trait Callable<Arguments>: Sized {
    /// A tuple with an [`Of`] for each parameter, and an [`Of`] for the result.
    type Types;

    fn types(&self) -> Self::Types;
    fn erase(self) -> Erased;
}

macro_rules! callable {
    ($($name:ident $index:tt)*) => {
        impl<F: Fn($($name),*) -> R + Send + Sync + 'static, R: 'static, $($name: 'static),*> Callable<($($name,)*)> for F {
            type Types = (($(Of<$name>,)*), Of<R>);

            fn types(&self) -> Self::Types {
                (($(Of::<$name>::IT,)*), Of::IT)
            }

            fn erase(self) -> Erased {
                // SAFETY: each slot was made by its parameter's own kind, and is never dropped. A slot is read
                // again only after the call, and only if it holds a reference.
                Box::new(move |_slots| Box::new(self($(unsafe { (&raw const **_slots[$index]).cast::<$name>().read() }),*)))
            }
        }
    };
}

callable!();
callable!(A 0);
callable!(A 0 B 1);
callable!(A 0 B 1 C 2);
callable!(A 0 B 1 C 2 D 3);
callable!(A 0 B 1 C 2 D 3 E 4);
callable!(A 0 B 1 C 2 D 3 E 4 G 5);
callable!(A 0 B 1 C 2 D 3 E 4 G 5 H 6);
callable!(A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7);
callable!(A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8);
callable!(A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8 K 9);
callable!(A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8 K 9 L 10);
callable!(A 0 B 1 C 2 D 3 E 4 G 5 H 6 I 7 J 8 K 9 L 10 M 11);

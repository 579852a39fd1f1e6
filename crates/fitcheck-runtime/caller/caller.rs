//! Linked into a copy of the tested crate, to call its functions for the tool.
//!
//! It only decodes arguments, calls, and prints the result. The tool learns each operation's types from
//! the compiler's own names for them, and decides what to call.

pub mod laws;
mod make;

use std::any::{Any, type_name};
use std::collections::{HashMap, HashSet};
use std::fmt::Debug;
use std::fs::File;
use std::io::{Read, Write};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use laws::shims::{self as run, fail};
pub use make::Make;
pub use std;

include!("wire.rs");

type Value = Box<dyn Any>;

/// What can be done with the values of one type.
pub struct Kind {
    name: &'static str,
    make: Option<fn(&mut Input) -> Option<Value>>,
    show: Option<fn(&dyn Any) -> String>,
    compares: bool,
}

pub struct Operation {
    id: usize,
    call: Box<dyn Fn(&[ManuallyDrop<Value>]) -> Value + Send + Sync>,
    parameters: Vec<Kind>,
    /// The whole result, and then its two parts.
    results: [Kind; 3],
    split: Split,
}

/// Gives the result's first or second part, whichever it has.
type Split = fn(Value) -> Result<Value, Value>;

static REGISTERED: Mutex<Vec<Operation>> = Mutex::new(Vec::new());
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// What registers itself so needs no path to its module.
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

#[macro_export]
macro_rules! operation {
    ($id:literal, ($($argument:ident)*), $closure:expr) => {
        $crate::before_main! {
            use $crate::choose::*;
            let closure = $closure;
            let (($($argument,)*), result) = $crate::Callable::types(&closure);
            let (split, first, second) = (&&&&result).parts();
            let results = [$crate::kind!(result), $crate::kind!(first), $crate::kind!(second)];
            $crate::register($id, $crate::Callable::erase(closure), &mut [$($crate::kind!($argument)),*], results, split);
        }
    };
}

#[macro_export]
macro_rules! kind {
    ($of:ident) => {
        $crate::Kind::new($of.name(), (&&$of).maker(), (&&&$of).shower(), (&&$of).compares())
    };
}

type Erased = Box<dyn Fn(&[ManuallyDrop<Value>]) -> Value + Send + Sync>;

pub fn register(id: usize, call: Erased, parameters: &mut [Kind], results: [Kind; 3], split: Split) {
    let parameters = parameters.iter().map(|kind| Kind { ..*kind }).collect();
    REGISTERED.lock().unwrap().push(Operation { id, call, parameters, results, split });
}

impl Kind {
    pub fn new(
        name: &'static str,
        make: Option<fn(&mut Input) -> Option<Value>>,
        show: Option<fn(&dyn Any) -> String>,
        compares: bool,
    ) -> Self {
        Self { name, make, show, compares }
    }
}

/// Stands for a type.
pub struct Of<T>(PhantomData<T>);

impl<T> Of<T> {
    const IT: Self = Self(PhantomData);

    pub fn name(&self) -> &'static str {
        type_name::<T>()
    }
}

pub trait Callable<Arguments>: Sized {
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
                // SAFETY: each slot was made by its parameter's own kind, and is never dropped. Only a
                // reference is read from it again, once the call is over.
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

/// Method lookup tries the most referenced type first, which picks an answer by the traits that a type has.
pub mod choose {
    use super::*;

    pub trait Lacks {
        fn maker(&self) -> Option<fn(&mut Input) -> Option<Value>> {
            None
        }
        fn shower(&self) -> Option<fn(&dyn Any) -> String> {
            None
        }
        fn compares(&self) -> bool {
            false
        }
        fn parts(&self) -> (Split, Of<Absent>, Of<Absent>) {
            (Err, Of::IT, Of::IT)
        }
    }
    impl<T> Lacks for Of<T> {}

    pub struct Absent;

    pub trait Makes {
        fn maker(&self) -> Option<fn(&mut Input) -> Option<Value>>;
    }
    impl<T: Make> Makes for &Of<T> {
        fn maker(&self) -> Option<fn(&mut Input) -> Option<Value>> {
            Some(|input| Some(Box::new(T::make(input)?)))
        }
    }

    pub trait Shows {
        fn shower(&self) -> Option<fn(&dyn Any) -> String>;
    }
    impl<T: Debug + 'static> Shows for &Of<T> {
        fn shower(&self) -> Option<fn(&dyn Any) -> String> {
            Some(|value| format!("{:?}", value.downcast_ref::<T>().unwrap()))
        }
    }

    /// As a sorted list, since their own order differs each time.
    pub trait ShowsSorted {
        fn shower(&self) -> Option<fn(&dyn Any) -> String>;
    }
    impl<K: Debug + 'static, V: Debug + 'static> ShowsSorted for &&Of<HashMap<K, V>> {
        fn shower(&self) -> Option<fn(&dyn Any) -> String> {
            Some(|value| sorted(value.downcast_ref::<HashMap<K, V>>().unwrap()))
        }
    }
    impl<T: Debug + 'static> ShowsSorted for &&Of<HashSet<T>> {
        fn shower(&self) -> Option<fn(&dyn Any) -> String> {
            Some(|value| sorted(value.downcast_ref::<HashSet<T>>().unwrap()))
        }
    }

    fn sorted(items: impl IntoIterator<Item: Debug>) -> String {
        let mut items: Vec<String> = items.into_iter().map(|item| format!("{item:?}")).collect();
        items.sort();
        format!("[{}]", items.join(", "))
    }

    pub trait Compares {
        fn compares(&self) -> bool {
            true
        }
    }
    impl<T: PartialEq> Compares for &Of<T> {}

    pub trait Splits<A, B> {
        fn parts(&self) -> (Split, Of<A>, Of<B>);
    }
    impl<T: 'static, E: 'static> Splits<T, E> for &&Of<Result<T, E>> {
        fn parts(&self) -> (Split, Of<T>, Of<E>) {
            let split: Split = |value| match *value.downcast::<Result<T, E>>().unwrap() {
                Ok(value) => Ok(Box::new(value)),
                Err(error) => Err(Box::new(error)),
            };
            (split, Of::IT, Of::IT)
        }
    }
    impl<T: 'static> Splits<T, Absent> for &&Of<Option<T>> {
        fn parts(&self) -> (Split, Of<T>, Of<Absent>) {
            let split: Split = |value| match *value.downcast::<Option<T>>().unwrap() {
                Some(value) => Ok(Box::new(value)),
                None => Err(Box::new(Absent)),
            };
            (split, Of::IT, Of::IT)
        }
    }

    pub trait Iterates<Item> {
        fn parts(&self) -> (Split, Of<Vec<Item>>, Of<Absent>);
    }
    impl<I: Iterator + 'static> Iterates<I::Item> for &Of<I> {
        fn parts(&self) -> (Split, Of<Vec<I::Item>>, Of<Absent>) {
            let split: Split = |value| {
                let (mut iterator, mut items) = (*value.downcast::<I>().unwrap(), Vec::new());
                while items.len() < MOST_ITEMS {
                    let Some(item) = iterator.next() else { return Ok(Box::new(items)) };
                    items.push(item);
                }
                Err(Box::new(Absent))
            };
            (split, Of::IT, Of::IT)
        }
    }
}

const MOST_ITEMS: usize = 1000;
const LONGEST_ANSWER: usize = 1 << 16;

/// What is left of one request.
pub struct Input<'a> {
    bytes: &'a [u8],
    operations: &'a [Operation],
}

impl Input<'_> {
    fn take(&mut self, count: usize) -> &[u8] {
        let (taken, rest) = self.bytes.split_at(count);
        self.bytes = rest;
        taken
    }

    fn number(&mut self) -> usize {
        u32::from_le_bytes(self.take(4).try_into().unwrap()) as usize
    }

    fn wide(&mut self) -> i128 {
        i128::from_le_bytes(self.take(16).try_into().unwrap())
    }

    /// `None` if the part that was asked for is not there.
    fn call(&mut self) -> Option<(Value, Option<fn(&dyn Any) -> String>)> {
        let (place, pick) = (self.number(), self.number());
        if let Some(law) = place.checked_sub(FIRST_LAW) {
            return Some((
                Box::new(laws::check(law, self)?),
                Some(|met| format!("{:?}", met.downcast_ref::<bool>().unwrap())),
            ));
        }
        let operation = &self.operations[place];
        let mut slots = Vec::new();
        for parameter in &operation.parameters {
            slots.push(ManuallyDrop::new(parameter.make?(self)?));
        }
        let result = (operation.call)(&slots);
        let value = match pick {
            WHOLE => result,
            FIRST_PART => (operation.split)(result).ok()?,
            SECOND_PART => (operation.split)(result).err()?,
            _ => {
                drop(result);
                let argument = pick - FIRST_ARGUMENT;
                return Some((ManuallyDrop::into_inner(slots.remove(argument)), operation.parameters[argument].show));
            }
        };
        Some((value, operation.results[pick].show))
    }
}

/// Answers the tool's requests, which come on standard input, until it has gone.
pub fn serve() {
    let (mut requests, mut answers) = take_channel();
    let Some(settings) = receive(&mut requests) else { return };
    let stack_bytes = u32::from_le_bytes(settings[..4].try_into().unwrap()) as usize;
    std::panic::set_hook(Box::new(|info| {
        let text = info.payload().downcast_ref::<&str>().copied();
        let text = text.or(info.payload().downcast_ref::<String>().map(String::as_str)).unwrap_or_default();
        let (file, line) = info.location().map_or(("", 0), |place| (place.file(), place.line()));
        *LAST_PANIC.lock().unwrap() = format!("{file}\n{line}\n{text}");
    }));
    // A result that depends on the thread's name then differs between processes, and so gives no witness.
    let name = format!("calls-{}", std::process::id());
    let thread = std::thread::Builder::new().name(name).stack_size(stack_bytes).spawn(move || {
        if settings.len() > 4 && !confine(&settings[4..]) {
            return;
        }
        let mut operations = std::mem::take(&mut *REGISTERED.lock().unwrap());
        operations.sort_by_key(|operation| operation.id);
        send(&mut answers, &describe(&operations));
        while let Some(request) = receive(&mut requests) {
            __fitcheck::arm();
            send(&mut answers, &answer(&mut Input { bytes: &request, operations: &operations }));
        }
    });
    let _ = thread.unwrap().join();
}

/// A line for each operation: its id, and then the flags and the name of each kind, after tabs.
fn describe(operations: &[Operation]) -> String {
    let mut text = String::new();
    for operation in operations {
        text += &operation.id.to_string();
        for kind in operation.results.iter().chain(&operation.parameters) {
            let [make, show, compares] = [kind.make.is_some(), kind.show.is_some(), kind.compares].map(u8::from);
            text += &format!("\t{make}{show}{compares}{}", kind.name);
        }
        text += "\n";
    }
    text
}

fn answer(input: &mut Input) -> String {
    let shown = catch_unwind(AssertUnwindSafe(|| {
        let (value, show) = input.call()?;
        Some(show.map(|show| show(&*value)).unwrap_or_default())
    }));
    match shown {
        Ok(Some(text)) if text.len() > LONGEST_ANSWER => TOO_LONG.to_string(),
        Ok(Some(text)) => format!("{RETURNED}{text}"),
        Ok(None) => UNFIT.to_string(),
        Err(_) => format!("{PANICKED}{}", LAST_PANIC.lock().unwrap()),
    }
}

fn receive(channel: &mut impl Read) -> Option<Vec<u8>> {
    let mut length = [0; 4];
    channel.read_exact(&mut length).ok()?;
    let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
    channel.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn send(channel: &mut impl Write, text: &str) {
    let _ = channel.write_all(&[&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat());
}

/// The tested code then reads nothing from standard input, and a stack overflow looks like any other bad access.
#[cfg(unix)]
fn take_channel() -> (&'static File, &'static File) {
    use std::os::fd::FromRawFd;
    unsafe extern "C" {
        fn dup2(old: i32, new: i32) -> i32;
        fn signal(number: i32, handler: usize) -> usize;
    }
    const SIGSEGV: i32 = 11;
    // SAFETY: these take no pointers, and nothing else uses so high a descriptor.
    unsafe {
        dup2(0, CHANNEL_FD);
        dup2(1, 0);
        signal(SIGSEGV, 0);
        let socket = &*Box::leak(Box::new(File::from_raw_fd(CHANNEL_FD)));
        (socket, socket)
    }
}

/// The tested code then reads nothing, and what it prints is dropped.
#[cfg(windows)]
fn take_channel() -> (File, File) {
    use std::os::windows::io::{FromRawHandle, RawHandle};
    unsafe extern "system" {
        fn GetStdHandle(which: i32) -> RawHandle;
        fn SetStdHandle(which: i32, handle: RawHandle) -> i32;
    }
    // SAFETY: nothing else has these handles once they are no longer the standard ones.
    let take = |which| unsafe {
        let file = File::from_raw_handle(GetStdHandle(which));
        SetStdHandle(which, std::ptr::null_mut());
        file
    };
    let (input, output) = (-10, -11);
    (take(input), take(output))
}

/// Puts this thread, and all that it starts, under the tool's seccomp filter. It also dies with the tool.
#[cfg(target_os = "linux")]
fn confine(filter: &[u8]) -> bool {
    unsafe extern "C" {
        fn prctl(option: i32, ...) -> i32;
    }
    #[repr(C)]
    struct Program(u16, *const u8);
    let (set_death_signal, set_seccomp, set_no_new_privileges) = (1, 22, 38);
    let (kill, on, filter_mode, zero): (usize, usize, usize, usize) = (9, 1, 2, 0);
    // SAFETY: the kernel copies the program, whose instructions are 8 bytes each.
    unsafe {
        prctl(set_death_signal, kill) == 0
            && prctl(set_no_new_privileges, on, zero, zero, zero) == 0
            && prctl(set_seccomp, filter_mode, &Program((filter.len() / 8) as u16, filter.as_ptr())) == 0
    }
}

#[cfg(not(target_os = "linux"))]
fn confine(_filter: &[u8]) -> bool {
    false
}

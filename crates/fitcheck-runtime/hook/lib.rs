//! The hook: a module that is added to a crate, to log the calls of some functions and to change what they give.
//!
//! It must compile in every edition and in a `no_std` crate. So it names `std` through `self`.

#![allow(missing_docs, clippy::missing_safety_doc)]

extern crate std;

use self::std::any::type_name;
use self::std::borrow::Cow;
use self::std::cell::RefCell;
use self::std::collections::VecDeque;
use self::std::fmt::Debug;
use self::std::fs::File;
use self::std::io::Write;
use self::std::marker::PhantomData;
use self::std::path::PathBuf;
#[allow(unused_imports)]
use self::std::prelude::v1::*;
use self::std::sync::OnceLock;
use self::std::{format, thread_local};

/// A call whose arguments take more bytes than this is neither logged nor changed.
const LONGEST_INPUT: usize = 400;

/// What the command asks for, in the file `orders`. Its lines are the fields below, in order.
struct Orders {
    log: File,
    /// The function and the body of it to run. The body 0 is the original. With this, the other functions are left alone.
    body: Option<(usize, usize)>,
    /// The function, the index of a change, and the arguments of the calls to change. Without this, every call is logged.
    change: Option<(usize, usize, String)>,
}

fn orders() -> Option<&'static Orders> {
    static ORDERS: OnceLock<Option<Orders>> = OnceLock::new();
    let read = || {
        let folder = PathBuf::from(std::env::var_os("FITCHECK_DRIVER_1")?);
        let text = std::fs::read_to_string(folder.join("orders")).ok()?;
        let mut lines = text.lines();
        let body =
            lines.next()?.split_once(' ').and_then(|(function, body)| function.parse().ok().zip(body.parse().ok()));
        let mut change = || Some((lines.next()?.parse().ok()?, lines.next()?.parse().ok()?, lines.next()?.to_owned()));
        Some(Orders {
            log: File::options().append(true).create(true).open(folder.join("log")).ok()?,
            body,
            change: change(),
        })
    };
    ORDERS.get_or_init(read).as_ref()
}

thread_local!(
    /// The hooked functions that this thread is in.
    static ENTERED: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) }
);

/// Stands among the entered functions while the hook describes values. A `Debug` text may call hooked functions, but no test asked for that.
const DESCRIBING: usize = usize::MAX;

/// Notes that this thread is in a function, until it is dropped.
struct Entered(usize);

impl Entered {
    /// Returns `None` if the thread is in that function already, or is describing a value.
    fn outermost(function: usize) -> Option<Self> {
        let enter = |entered: &RefCell<Vec<usize>>| {
            let mut entered = entered.borrow_mut();
            if entered.contains(&function) || entered.contains(&DESCRIBING) {
                return None;
            }
            entered.push(function);
            Some(Entered(function))
        };
        ENTERED.try_with(enter).ok().flatten()
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        let _ = ENTERED.try_with(|entered| entered.borrow_mut().retain(|&function| function != self.0));
    }
}

fn described<F: FnOnce() -> [String; N], const N: usize>(values: F, separator: &str) -> String {
    let _describing = Entered::outermost(DESCRIBING);
    values().map(|text| text.replace(['\t', '\n', '\r'], " ")).join(separator)
}

/// Returns which body of this function to run.
pub fn body(function: usize) -> usize {
    orders().and_then(|orders| orders.body).filter(|body| body.0 == function).map_or(0, |body| body.1)
}

/// Lets a closure move what it captures, and return what it borrows.
pub fn once<R, F: FnOnce() -> R>(body: F) -> R {
    body()
}

/// One call of a hooked function. A recursive call is left alone, so that a change concerns only one input.
pub struct Call {
    /// This is `None` if the call is left alone.
    entered: Option<Entered>,
    /// The arguments, if the call is to be logged.
    input: Option<String>,
}

impl Call {
    pub fn start<F: FnOnce() -> [String; N], const N: usize>(function: usize, arguments: F) -> Self {
        let concerns_this = |orders: &&Orders| {
            orders.body.is_none_or(|body| body.0 == function)
                && orders.change.as_ref().is_none_or(|change| change.0 == function)
        };
        let entered = orders().filter(concerns_this).and_then(|_| Entered::outermost(function));
        let is_wanted = |input: &String| match orders().and_then(|orders| orders.change.as_ref()) {
            Some(change) => change.2 == *input,
            None => input.len() <= LONGEST_INPUT,
        };
        let input = entered.as_ref().map(|_| described(arguments, ", ")).filter(is_wanted);
        Call { entered, input }
    }

    /// Returns the change to make to what the call gives, if the call is to be logged.
    pub fn change(&self) -> Option<Change> {
        let index = orders()?.change.as_ref().map_or(usize::MAX, |change| change.1);
        self.input.as_ref().map(|_| Change { index, offered: 0, unchangeable: "" })
    }

    /// Writes a line with these fields, each after a tab: the function, the number of possible changes, a type that allows none,
    /// the arguments and the outputs.
    pub fn log<F: FnOnce() -> [String; N], const N: usize>(&self, change: &Change, outputs: F) {
        if let (Some(orders), Some(entered), Some(input)) = (orders(), self.entered.as_ref(), self.input.as_ref()) {
            let outputs = described(outputs, "\t");
            let line =
                format!("\t{}\t{}\t{}\t{}\t{}\n", entered.0, change.offered, change.unchangeable, input, outputs);
            let _ = (&orders.log).write_all(line.as_bytes());
        }
    }
}

/// Counts the small changes that a value allows, and makes the one that has a certain index.
pub struct Change {
    index: usize,
    offered: usize,
    /// The name of a type among the outputs whose values the hook cannot change. It is empty if there is none.
    unchangeable: &'static str,
}

impl Change {
    /// Whether a change is to be made. The call is then logged twice: before the change, and after it.
    pub fn is_ordered(&self) -> bool {
        self.index != usize::MAX
    }

    /// Offers one more change. Returns whether it is the one to make.
    pub fn now(&mut self) -> bool {
        self.offered += 1;
        self.offered - 1 == self.index
    }

    /// Offers to replace a value.
    pub fn to<T>(&mut self, value: &mut T, other: Option<T>) {
        if let Some(other) = other.filter(|_| self.now()) {
            *value = other;
        }
    }

    /// Offers to swap two neighbours.
    pub fn order<T>(&mut self, items: &mut [T]) {
        for at in 1..items.len() {
            if self.now() {
                items.swap(at - 1, at);
            }
        }
    }

    /// Offers to remove, to repeat or to add one element.
    pub fn length<T, F: Fn(&T) -> Option<T>>(&mut self, items: &mut Vec<T>, copy: F, new: Option<T>) {
        let mut changed = None;
        for (at, item) in items.iter().enumerate() {
            if self.now() {
                changed = Some((at, None));
            }
            if let Some(copy) = copy(item).filter(|_| self.now()) {
                changed = Some((at, Some(copy)));
            }
        }
        match changed {
            Some((at, Some(copy))) => items.insert(at, copy),
            Some((at, None)) => drop(items.remove(at)),
            None => items.extend(new.filter(|_| self.now())),
        }
    }

    /// Offers the changes of a list to a queue.
    pub fn queue<T, F: FnOnce(&mut Self, &mut Vec<T>)>(&mut self, queue: &mut VecDeque<T>, as_list: F) {
        let mut list: Vec<T> = queue.drain(..).collect();
        as_list(self, &mut list);
        queue.extend(list);
    }

    /// Offers the changes of its owned form to a `Cow`. A borrowed value stays borrowed unless it is changed.
    pub fn cow<T: ToOwned + ?Sized, F: FnOnce(&mut Self, &mut T::Owned)>(&mut self, value: &mut Cow<T>, as_owned: F) {
        let (mut owned, first) = (T::to_owned(value), self.offered);
        as_owned(self, &mut owned);
        if (first..self.offered).contains(&self.index) {
            *value = Cow::Owned(owned);
        }
    }
}

/// Returns the value as a `U`, if it is one. `U` must be a type of `std` without lifetimes, which its name identifies.
///
/// `Any` cannot do this, because generic code may not know its types to be `'static`.
fn cast<T: ?Sized, U>(value: &mut T) -> Option<&mut U> {
    // SAFETY: the two types are the same.
    if type_name::<T>() == type_name::<U>() { Some(unsafe { &mut *(value as *mut T as *mut U) }) } else { None }
}

/// Like [`cast`], for a shared reference.
fn cast_shared<T: ?Sized, U>(value: &T) -> Option<&U> {
    // SAFETY: the two types are the same.
    if type_name::<T>() == type_name::<U>() { Some(unsafe { &*(value as *const T as *const U) }) } else { None }
}

/// Changes a value whose type the source does not spell out. A type of the crate's own gets a method of this name, which wins.
pub trait Changing {
    fn __fitcheck_change(&mut self, change: &mut Change);
}

macro_rules! primitives {
    ($($integer:ident)*) => {
        impl<T: ?Sized> Changing for T {
            fn __fitcheck_change(&mut self, change: &mut Change) {
                let offered = change.offered;
                $(if let Some(value) = cast::<T, $integer>(self) {
                    let old = *value;
                    for &other in &[old.checked_add(1), old.checked_sub(1), Some(0).filter(|_| old > 1)] {
                        change.to(value, other);
                    }
                } else if let Some(values) = cast::<T, Vec<$integer>>(self) {
                    change.order(values);
                    values.iter_mut().for_each(|value| value.__fitcheck_change(change));
                    change.length(values, |&value| Some(value), Some(0));
                })*
                change_other(self, change);
                // A type without a size has only one value.
                if change.offered == offered && std::mem::size_of_val(self) > 0 {
                    change.unchangeable = type_name::<T>();
                }
            }
        }

        /// Describes a value of a type that generic code does not know to have `Debug`.
        fn describe_unknown<T: ?Sized>(value: &T) -> String {
            $(describe_as!(value: $integer);)*
            describe_as!(value: bool);
            describe_as!(value: char);
            describe_as!(value: f64);
            describe_as!(value: String);
            "_".to_owned()
        }
    };
}

macro_rules! describe_as {
    ($value:ident: $known:ty) => {
        let as_debug = None
            .or(cast_shared::<_, $known>($value).map(|it| it as &dyn Debug))
            .or(cast_shared::<_, Option<$known>>($value).map(|it| it as &dyn Debug))
            .or(cast_shared::<_, Vec<$known>>($value).map(|it| it as &dyn Debug))
            .or(cast_shared::<_, &[$known]>($value).map(|it| it as &dyn Debug))
            .or(cast_shared::<_, &mut [$known]>($value).map(|it| it as &dyn Debug))
            .or(cast_shared::<_, &Vec<$known>>($value).map(|it| it as &dyn Debug))
            .or(cast_shared::<_, &mut Vec<$known>>($value).map(|it| it as &dyn Debug))
            .or(cast_shared::<_, &$known>($value).map(|it| it as &dyn Debug));
        if let Some(known) = as_debug {
            return format!("{:?}", known);
        }
    };
}

primitives!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

fn change_other<T: ?Sized>(value: &mut T, change: &mut Change) {
    if let Some(flag) = cast::<T, bool>(value) {
        change.to(flag, Some(!*flag));
    } else if let Some(letter) = cast::<T, char>(value) {
        change.to(letter, Some(other_char(*letter)));
    } else if let Some(number) = cast::<T, f64>(value) {
        for &other in &[*number + 1.0, -*number] {
            change.to(number, Some(other));
        }
    } else if let Some(number) = cast::<T, f32>(value) {
        for &other in &[*number + 1.0, -*number] {
            change.to(number, Some(other));
        }
    } else if let Some(order) = cast::<T, std::cmp::Ordering>(value) {
        for &other in &[0.cmp(&1), 0.cmp(&0), 1.cmp(&0)] {
            change.to(order, Some(other));
        }
    } else if let Some(text) = cast::<T, String>(value) {
        let mut letters: Vec<char> = text.chars().collect();
        change.order(&mut letters);
        letters.iter_mut().for_each(|letter| change.to(letter, Some(other_char(*letter))));
        change.length(&mut letters, |&letter| Some(letter), Some('a'));
        *text = letters.into_iter().collect();
    } else if let Some(text) = cast::<T, &str>(value) {
        let shorter = text.char_indices().next_back().map_or("a", |(last, _)| &text[..last]);
        change.to(text, Some(shorter));
    }
}

fn other_char(letter: char) -> char {
    if letter == 'a' { 'b' } else { 'a' }
}

/// Stands for a type, to find out which traits it has. Call the methods below on `&Of`. Rust then prefers the trait that is
/// implemented for `Of` itself, if its bound holds, and otherwise takes the one for `&Of`.
pub struct Of<T: ?Sized>(PhantomData<T>);

pub fn of<T: ?Sized>(_: &T) -> Of<T> {
    Of(PhantomData)
}

pub fn of_items<'a, T: 'a, I: IntoIterator<Item = &'a T>>(_: I) -> Of<T> {
    Of(PhantomData)
}

macro_rules! if_it_has {
    ($bound:ident: $with:ident, $without:ident, fn $name:ident($($value:ident)?) -> $result:ty { $yes:expr } else { $no:expr }) => {
        pub trait $with<T> {
            fn $name(&self $(, $value: &T)?) -> $result;
        }

        impl<T: $bound> $with<T> for Of<T> {
            fn $name(&self $(, $value: &T)?) -> $result {
                $yes
            }
        }

        pub trait $without<T> {
            fn $name(&self $(, $value: &T)?) -> $result;
        }

        #[allow(unused_variables)]
        impl<T> $without<T> for &Of<T> {
            fn $name(&self $(, $value: &T)?) -> $result {
                $no
            }
        }
    };
}

if_it_has!(Debug: WithDebug, WithoutDebug, fn __fitcheck_describe(value) -> String { format!("{:?}", value) } else { describe_unknown(value) });
if_it_has!(Clone: WithClone, WithoutClone, fn __fitcheck_copy(value) -> Option<T> { Some(value.clone()) } else { None });
if_it_has!(Default: WithDefault, WithoutDefault, fn __fitcheck_new() -> Option<T> { Some(T::default()) } else { None });

/// The traits alone, under no name that could clash with the user's.
pub mod traits {
    pub use super::{Changing as _, WithClone as _, WithDebug as _, WithDefault as _};
    pub use super::{WithoutClone as _, WithoutDebug as _, WithoutDefault as _};
}

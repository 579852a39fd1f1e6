//! Decodes values of the standard types from a request.
//!
//! A reference points to a leaked value, so that every type can be `'static`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::hash::{Hash, RandomState};
use std::net::IpAddr;
use std::num::NonZero;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::{Bound, Range, RangeBounds, RangeInclusive};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::Input;
use crate::operation::Value;
use crate::wire::CALL;

/// A type that can be an argument. A request gives each argument either as a literal, or as a call that returns it.
///
/// The tested crate's own types get an empty `impl`. They have no literals, so their values come only from calls.
pub trait Make: Sized + 'static {
    /// Decodes a literal. Returns `None` if the request describes no valid value.
    fn literal(_input: &mut Input) -> Option<Self> {
        None
    }

    /// Decodes a literal or a call, whichever comes next in the request.
    fn make(input: &mut Input) -> Option<Self> {
        if input.number() == CALL { Self::from_result(input.call()?.0) } else { Self::literal(input) }
    }

    /// Converts the result of a call.
    fn from_result(value: Value) -> Option<Self> {
        owned(value).ok()
    }
}

/// Takes a `T` out of a value that is a `T` or a `&mut T`. A value of any other type is given back.
fn owned<T: 'static>(value: Value) -> Result<T, Value> {
    match value.downcast_ref::<&'static mut T>() {
        // SAFETY: the reference points to a value that was leaked for the call, and nothing uses that value again.
        Some(leaked) => Ok(unsafe { (&raw const **leaked).read() }),
        None => value.downcast().map(|value| *value),
    }
}

/// Implements [`Make`] for types that have literals.
macro_rules! literal {
    ($([$($generics:tt)*] $ty:ty = |$input:ident| $value:expr;)*) => {$(
        impl<$($generics)*> Make for $ty {
            fn literal($input: &mut Input) -> Option<Self> {
                Some($value)
            }
        }
    )*};
}

/// Implements [`Make`] for types that are sent as another type, and then converted.
macro_rules! converted {
    ($([$($generics:tt)*] $ty:ty = |$value:ident: $from:ty| $converted:expr;)*) => {$(
        impl<$($generics)*> Make for $ty {
            fn make(input: &mut Input) -> Option<Self> {
                let $value = <$from>::make(input)?;
                Some($converted)
            }
        }
    )*};
}

macro_rules! integers {
    ($($ty:ty)*) => {$(literal! {
        [] $ty = |input| input.wide() as $ty;
        [] NonZero<$ty> = |input| NonZero::new(input.wide() as $ty)?;
    })*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

/// Decodes a length, and then that many items.
fn list<T: Make, C: FromIterator<T>>(input: &mut Input) -> Option<C> {
    let mut items = Vec::new();
    for _ in 0..input.number() {
        items.push(T::make(input)?);
    }
    Some(items.into_iter().collect())
}

/// Decodes a struct or a tuple. Its fields follow the number of a variant, as an enum's do. That number is skipped.
fn fields<T>(input: &mut Input, make: impl FnOnce(&mut Input) -> Option<T>) -> Option<T> {
    input.number();
    make(input)
}

fn duration(input: &mut Input) -> Option<Duration> {
    fields(input, |input| Some(Duration::new(u64::make(input)?, u32::make(input)?)))
}

/// The argument for an `impl RangeBounds`. It stands for a range of any kind, which a test then writes in its own form.
#[derive(Clone, Debug)]
pub struct AnyRange<T>(Bound<T>, Bound<T>);

impl<T> RangeBounds<T> for AnyRange<T> {
    fn start_bound(&self) -> Bound<&T> {
        self.0.as_ref()
    }

    fn end_bound(&self) -> Bound<&T> {
        self.1.as_ref()
    }
}

impl<T: Make> Make for AnyRange<T> {
    fn literal(input: &mut Input) -> Option<Self> {
        Some(match input.number() {
            0 => Self(Included(T::make(input)?), Excluded(T::make(input)?)),
            1 => Self(Included(T::make(input)?), Included(T::make(input)?)),
            2 => Self(Included(T::make(input)?), Unbounded),
            3 => Self(Unbounded, Excluded(T::make(input)?)),
            _ => Self(Excluded(T::make(input)?), Unbounded),
        })
    }
}

impl Make for String {
    fn literal(input: &mut Input) -> Option<Self> {
        let length = input.number();
        String::from_utf8(input.take(length).to_vec()).ok()
    }

    fn from_result(value: Value) -> Option<Self> {
        let value = owned(value).or_else(|value| owned::<&str>(value).map(String::from));
        value.or_else(|value| owned::<Cow<str>>(value).map(String::from)).ok()
    }
}

literal! {
    [] f64 = |input| f64::from_bits(input.wide() as u64);
    [] f32 = |input| f64::from_bits(input.wide() as u64) as f32;
    [] char = |input| char::from_u32(input.wide() as u32)?;
    [] bool = |input| input.number() == 1;
    [] () = |input| fields(input, |_| Some(()))?;
    [] RandomState = |input| fields(input, |_| Some(RandomState::new()))?;
    [] std::cmp::Ordering = |input| input.number().cmp(&1);
    [] Duration = |input| duration(input)?;
    [] SystemTime = |input| SystemTime::UNIX_EPOCH.checked_add(duration(input)?)?;
    [T: Make] Option<T> = |input| if input.number() == 0 { None } else { Some(T::make(input)?) };
    [T: Make, E: Make] Result<T, E> = |input| if input.number() == 0 { Ok(T::make(input)?) } else { Err(E::make(input)?) };
    [T: Make] Range<T> = |input| fields(input, |input| Some(T::make(input)?..T::make(input)?))?;
    [T: Make] RangeInclusive<T> = |input| fields(input, |input| Some(T::make(input)?..=T::make(input)?))?;
    [A: Make] (A,) = |input| fields(input, |input| Some((A::make(input)?,)))?;
    [A: Make, B: Make] (A, B) = |input| fields(input, |input| Some((A::make(input)?, B::make(input)?)))?;
    [A: Make, B: Make, C: Make] (A, B, C) = |input| fields(input, |input| Some((A::make(input)?, B::make(input)?, C::make(input)?)))?;
    [A: Make, B: Make, C: Make, D: Make] (A, B, C, D) =
        |input| fields(input, |input| Some((A::make(input)?, B::make(input)?, C::make(input)?, D::make(input)?)))?;
    [T: Make] Vec<T> = |input| list(input)?;
    [T: Make, const N: usize] [T; N] = |input| list::<T, Vec<T>>(input)?.try_into().ok()?;
    [T: Make] VecDeque<T> = |input| list(input)?;
    [T: Make + Ord] BinaryHeap<T> = |input| list(input)?;
    [T: Make + Ord] BTreeSet<T> = |input| list(input)?;
    [T: Make + Eq + Hash] HashSet<T> = |input| list(input)?;
    [K: Make + Ord, V: Make] BTreeMap<K, V> = |input| list::<(K, V), _>(input)?;
    [K: Make + Eq + Hash, V: Make] HashMap<K, V> = |input| list::<(K, V), _>(input)?;
}

impl<T: Make> Make for &'static T {
    fn make(input: &mut Input) -> Option<Self> {
        let value = T::make(input)?;
        Some(input.leak(value))
    }
}

impl<T: Make> Make for &'static mut T {
    fn make(input: &mut Input) -> Option<Self> {
        let value = T::make(input)?;
        Some(input.lend(value))
    }
}

converted! {
    [T: Make] std::io::Cursor<T> = |value: T| std::io::Cursor::new(value);
    [T: Make + std::io::Read] std::io::BufReader<T> = |value: T| std::io::BufReader::new(value);
    [T: Make + std::io::Write] std::io::BufWriter<T> = |value: T| std::io::BufWriter::new(value);
    [T: Make] Box<T> = |value: T| Box::new(value);
    [T: Make] std::rc::Rc<T> = |value: T| value.into();
    [T: Make] std::sync::Arc<T> = |value: T| value.into();
    [T: Make] std::cell::Cell<T> = |value: T| value.into();
    [T: Make] std::cell::RefCell<T> = |value: T| value.into();
    [T: Make] std::sync::Mutex<T> = |value: T| value.into();
    [] std::net::Ipv4Addr = |parts: (u8, u8, u8, u8)| <[u8; 4]>::from(parts).into();
    [] std::net::Ipv6Addr = |parts: (u16, u16, u16, u16)| [parts.0, parts.1, 0, 0, 0, 0, parts.2, parts.3].into();
    [] IpAddr = |address: Result<std::net::Ipv4Addr, std::net::Ipv6Addr>| address.map_or_else(IpAddr::V6, IpAddr::V4);
    [] std::net::SocketAddr = |parts: (IpAddr, u16)| parts.into();
    [] OsString = |text: String| text.into();
    [] &'static OsStr = |text: String| OsStr::new(text.leak());
    [T: Make] &'static [T] = |items: Vec<T>| items.leak();
    [T: Make] &'static mut [T] = |items: Vec<T>| items.leak();
    [T: Make] Box<[T]> = |items: Vec<T>| items.into();
    [T: Make] std::vec::IntoIter<T> = |items: Vec<T>| items.into_iter();
    [] &'static str = |text: String| text.leak();
    [] Box<str> = |text: String| text.into();
    [] Cow<'static, str> = |text: String| Cow::Borrowed(text.leak());
    [] std::str::Chars<'static> = |text: String| text.leak().chars();
    [] PathBuf = |text: String| text.into();
    [] &'static Path = |text: String| Path::new(text.leak());
}

//! `Arbitrary` for the rest of the standard library's types.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::cmp::{Ordering, Reverse};
use std::ffi::{CString, OsString};
use std::marker::PhantomData;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::num::{NonZero, Saturating, Wrapping};
use std::ops::{Bound, Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, SystemTime};

use super::alternatives::maybe;
use super::derived::variant;
use super::{choice, one_of, range, string, string_of, vec};
use crate::{Arbitrary, Generator, Source, any};

impl Arbitrary for bool {
    #[inline]
    fn arbitrary(source: &mut Source) -> Self {
        source.pick(2, |source| (source.random.rng.next() & 1) as usize) == 1
    }
}

impl<T: Arbitrary> Arbitrary for Option<T> {
    #[inline]
    fn arbitrary(source: &mut Source) -> Self {
        // An option around a box may recurse. It is `None` once the size is used up, and until then always `Some`
        // in a case that runs deep.
        let is_forced = (source.size == 0 || source.random.runs_deep) && !T::ends_within(0);
        let forced_some = if is_forced { Some(source.size > 0) } else { None };
        maybe(source, &any(), forced_some)
    }
}

impl<T: Arbitrary, E: Arbitrary> Arbitrary for Result<T, E> {
    fn arbitrary(source: &mut Source) -> Self {
        let ends_within = |index, boxes| if index == 0 { T::ends_within(boxes) } else { E::ends_within(boxes) };
        if variant(source, "Result", &[2, 3], ends_within) == 0 {
            Ok(source.draw(any()))
        } else {
            Err(source.draw(any()))
        }
    }

    fn ends_within(boxes: u32) -> bool {
        T::ends_within(boxes) || E::ends_within(boxes)
    }
}

macro_rules! pointers {
    ($($pointer:ident),*) => {$(
        impl<T: Arbitrary> Arbitrary for $pointer<T> {
            #[inline(always)]
            fn arbitrary(source: &mut Source) -> Self {
                let nesting = source.nest();
                let value = source.draw(any());
                source.unnest(nesting);
                Self::new(value)
            }

            fn ends_within(boxes: u32) -> bool {
                boxes > 0 && T::ends_within(boxes - 1)
            }
        }

        impl Arbitrary for $pointer<str> {
            fn arbitrary(source: &mut Source) -> Self {
                String::arbitrary(source).into()
            }
        }
    )*};
}

pointers!(Box, Rc, Arc);

/// Implements `Arbitrary` for a type by converting an arbitrary value of another type.
macro_rules! converted {
    ($(impl[$($parameters:tt)*] $target:ty: $from:ty = $convert:expr;)*) => {$(
        impl<$($parameters)*> Arbitrary for $target {
            fn arbitrary(source: &mut Source) -> Self {
                let convert: fn($from) -> Self = $convert;
                convert(<$from>::arbitrary(source))
            }

            fn ends_within(boxes: u32) -> bool {
                <$from>::ends_within(boxes)
            }
        }
    )*};
}

converted! {
    impl[T: Arbitrary] Cell<T>: T = Self::new;
    impl[T: Arbitrary] RefCell<T>: T = Self::new;
    impl[T: Arbitrary] Mutex<T>: T = Self::new;
    impl[T: Arbitrary] RwLock<T>: T = Self::new;
    impl[T: Arbitrary] Wrapping<T>: T = Self;
    impl[T: Arbitrary] Saturating<T>: T = Self;
    impl[T: Arbitrary] Reverse<T>: T = Self;
    impl[T: ?Sized] PhantomData<T>: () = |()| Self;
    impl[T: ToOwned<Owned: Arbitrary> + ?Sized] Cow<'_, T>: T::Owned = Self::Owned;
    impl[T: Arbitrary + PartialOrd] Range<T>: (T, T) = |(a, b)| if b < a { b..a } else { a..b };
    impl[T: Arbitrary + PartialOrd] RangeInclusive<T>: (T, T) = |(a, b)| if b < a { b..=a } else { a..=b };
    impl[T: Arbitrary] RangeFrom<T>: T = |start| start..;
    impl[T: Arbitrary] RangeTo<T>: T = |end| ..end;
    impl[T: Arbitrary] RangeToInclusive<T>: T = |end| ..=end;
    impl[T: Arbitrary] Bound<T>: Option<(bool, T)> = |bound| match bound {
        None => Self::Unbounded,
        Some((false, value)) => Self::Included(value),
        Some((true, value)) => Self::Excluded(value),
    };
    impl[] IpAddr: Result<Ipv4Addr, Ipv6Addr> = |address| address.map_or_else(Self::V6, Self::V4);
    impl[] SocketAddr: (IpAddr, u16) = Self::from;
    impl[] SocketAddrV4: (Ipv4Addr, u16) = |(address, port)| Self::new(address, port);
    impl[] SocketAddrV6: (Ipv6Addr, u16) = |(address, port)| Self::new(address, port, 0, 0);
}

/// Implements `Arbitrary` for a type through a generator. If that generator has edge cases built in, `plain` gives
/// a second generator for fixtures.
macro_rules! generated {
    ($($target:ty = $generator:expr $(, plain = $plain:expr)?;)*) => {$(
        impl Arbitrary for $target {
            fn arbitrary(source: &mut Source) -> Self {
                $(if source.is_plain() {
                    return $plain.generate(source);
                })?
                $generator.generate(source)
            }
        }
    )*};
}

generated! {
    Ordering = choice([Self::Equal, Self::Less, Self::Greater]);
    // Up to the year 9999, which every platform can hold.
    SystemTime = range(..Duration::from_secs(253_402_300_800)).map(|since| Self::UNIX_EPOCH + since);
    CString = any::<Vec<NonZero<u8>>>().map(Self::from),
        plain = any::<String>().map(|text| Self::new(text).unwrap_or_default());
    OsString = one_of((any::<String>().map(Self::from), any::<Vec<u8>>().map(os_string))),
        plain = any::<String>().map(Self::from);
    PathBuf = (any::<bool>(), vec(path_name(), ..8)).map(|(is_absolute, names)| {
        Self::from(if is_absolute { "/" } else { "" }.to_owned() + &names.join("/"))
    }), plain = vec(string(3..=8), 1..=3).map(Self::from_iter);
}

/// Converts bytes to an `OsString`. On Unix the result need not be UTF-8.
fn os_string(bytes: Vec<u8>) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Generates one component of a path.
fn path_name() -> impl Generator<Value = String> {
    let special = choice([".", "..", "", ".hidden", "a.txt", "a.tar.gz", "a.", "a b"]).map(str::to_owned);
    one_of((string_of(range('a'..='z'), 1..=8), special, string(1..=8).map(|name| name.replace(['/', '\0'], "_"))))
}

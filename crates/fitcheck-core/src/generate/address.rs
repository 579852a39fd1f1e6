//! IP addresses. An address is drawn as one number, and its choices are its parts, so it shrinks as a number does.
//!
//! The first choices of an address are 0, except in saved failures of format 1. There they can name a well-known address.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::panic::Location;

use super::range::random_end;
use crate::choice::Kind;
use crate::{Arbitrary, Source};

/// Loopback, private, link-local, multicast and broadcast addresses are too rare to meet by chance.
const KNOWN_V4: [[u8; 4]; 7] =
    [[127, 0, 0, 1], [10, 0, 0, 1], [172, 16, 0, 1], [192, 168, 0, 1], [169, 254, 0, 1], [224, 0, 0, 1], [255; 4]];
const KNOWN_V6: [u128; 5] = [1, 0xfe80 << 112 | 1, 0xfc00 << 112 | 1, 0xff02 << 112 | 1, u128::MAX];

impl Arbitrary for Ipv4Addr {
    fn arbitrary(source: &mut Source) -> Self {
        match source.only_by_script(Kind::Edge, KNOWN_V4.len() as i128) as usize {
            0 if source.is_random => {
                let octets = random_v4(source).octets();
                octets.map(|octet| source.note(octet.into()) as u8).into()
            }
            0 => <[u8; 4]>::arbitrary(source).into(),
            known => KNOWN_V4[known - 1].into(),
        }
    }
}

impl Arbitrary for Ipv6Addr {
    fn arbitrary(source: &mut Source) -> Self {
        if let known @ 1.. = source.only_by_script(Kind::Edge, KNOWN_V6.len() as i128) as usize {
            Self::from_bits(KNOWN_V6[known - 1])
        } else if source.only_by_script(Kind::Edge, 1) == 1 {
            Ipv4Addr::arbitrary(source).to_ipv6_mapped()
        } else if source.is_random {
            let segments = random_v6(source).segments();
            segments.map(|segment| source.note(segment.into()) as u16).into()
        } else {
            <[u16; 8]>::arbitrary(source).into()
        }
    }
}

/// Draws a value, and takes its choices off the tape again.
fn unnoted<T: Arbitrary>(source: &mut Source) -> T {
    let mark = source.tape.length;
    let value = T::arbitrary(source);
    source.tape.length = mark;
    value
}

fn random_v4(source: &mut Source) -> Ipv4Addr {
    if let Some(bits) = random_end(source, 0, u32::MAX) {
        return Ipv4Addr::from_bits(bits);
    }
    match source.random.edge(Location::caller(), KNOWN_V4.len()) {
        0 if source.is_plain() || source.random.rng.one_in(2) => [(); 4].map(|()| unnoted::<u8>(source)).into(),
        0 => Ipv4Addr::from_bits(unnoted(source)),
        known => KNOWN_V4[known - 1].into(),
    }
}

fn random_v6(source: &mut Source) -> Ipv6Addr {
    if let Some(bits) = random_end(source, 0, u128::MAX) {
        return Ipv6Addr::from_bits(bits);
    }
    match (source.random.edge(Location::caller(), KNOWN_V6.len()), source.random.rng.below(8)) {
        (0, 0..=2) => random_v4(source).to_ipv6_mapped(),
        (0, 3 | 4) if !source.is_plain() => Ipv6Addr::from_bits(unnoted(source)),
        (0, _) => [(); 8].map(|()| unnoted::<u16>(source)).into(),
        (known, _) => Ipv6Addr::from_bits(KNOWN_V6[known - 1]),
    }
}

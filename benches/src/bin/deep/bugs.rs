//! Small programs, each with one bug that needs several conditions at once.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use fitcheck::tasks::yield_now;

/// Returns the samples of a sound file. It panics if the file has the right head, but half a sample at its end.
pub fn read_sound(file: &[u8]) -> Option<Vec<i16>> {
    let (size, rest) = file.strip_prefix(b"RIFF")?.split_first_chunk()?;
    let samples = rest.strip_prefix(b"WAVE").filter(|_| u32::from_le_bytes(*size) as usize == rest.len())?;
    Some(samples.chunks(2).map(|pair| i16::from_le_bytes([pair[0], pair[1]])).collect())
}

/// Returns the body of a packet. It panics if the packet has a checksum, and a body too short to hold one.
pub fn read_packet(packet: &[u8]) -> Option<&[u8]> {
    let (&[high, low, version, flags, length], body) = packet.split_first_chunk()?;
    if u16::from_be_bytes([high, low]) != 0xB5E2 || version != 2 || usize::from(length) != body.len() {
        return None;
    }
    Some(if flags & 0x10 == 0 { body } else { &body[..body.len().checked_sub(4).expect("a checksum")] })
}

pub fn is_heap(heap: &[u8]) -> bool {
    (1..heap.len()).all(|at| heap[(at - 1) / 2] <= heap[at])
}

/// Removes a heap's least element. From the fourth level on, it overlooks the right child.
pub fn pop_heap(heap: &mut Vec<u8>) {
    heap.swap_remove(0);
    let mut at = 0;
    while 2 * at + 1 < heap.len() {
        let left = 2 * at + 1;
        let child = if at < 7 && left + 1 < heap.len() && heap[left + 1] < heap[left] { left + 1 } else { left };
        if heap[at] <= heap[child] {
            break;
        }
        heap.swap(at, child);
        at = child;
    }
}

/// Returns how many slots a hash table looks at to insert these keys. Keys that collide make that quadratic.
pub fn probes(keys: &[u32]) -> usize {
    let mut slots = [None; 256];
    let mut probes = 0;
    for &key in keys {
        let mut at = (key.wrapping_mul(0x9E37_79B9) >> 24) as usize;
        while slots[at].is_some_and(|other| other != key) {
            at = (at + 1) % slots.len();
            probes += 1;
        }
        slots[at] = Some(key);
    }
    probes
}

#[derive(Clone, Copy, Debug, PartialEq, fitcheck::Arbitrary)]
pub enum Message {
    Hello,
    Key,
    Login,
    Select,
    Begin,
    Write,
    Commit,
    Abort,
    Ping,
    Quit,
}

/// Returns how many messages of the one sequence that breaks a server it has had in a row, at most.
pub fn progress(messages: &[Message]) -> usize {
    use Message::*;
    const FATAL: [Message; 8] = [Hello, Key, Login, Select, Begin, Write, Abort, Commit];
    let matched = |start: usize| messages[start..].iter().zip(FATAL).take_while(|(a, b)| **a == *b).count();
    (0..messages.len()).map(matched).max().unwrap_or(0)
}

/// An arena whose keys hold a slot and a generation. The generation wraps too soon, and then an old key works again.
#[derive(Default)]
pub struct Arena(Vec<(u8, bool)>);

impl Arena {
    pub fn insert(&mut self) -> (usize, u8) {
        let slot = self.0.iter().position(|&(_, is_used)| !is_used).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(slot + 1), (0, false));
        self.0[slot] = ((self.0[slot].0 + 1) % 32, true);
        (slot, self.0[slot].0)
    }

    pub fn remove(&mut self, key: (usize, u8)) {
        self.0[key.0].1 = false;
    }

    pub fn contains(&self, (slot, generation): (usize, u8)) -> bool {
        self.0[slot] == (generation, true)
    }
}

/// A semaphore of one permit, which checks for the permit and takes it in two steps.
#[derive(Default)]
pub struct Permit(AtomicU32);

impl Permit {
    pub fn acquire(&self) -> bool {
        let is_free = self.0.load(SeqCst) == 0;
        if is_free {
            self.0.fetch_add(1, SeqCst);
        }
        is_free
    }

    pub fn release(&self) {
        self.0.store(0, SeqCst);
    }
}

/// A cache in front of a store. A slow read can put an old value into the cache after a write has cleared it.
#[derive(Default)]
pub struct Cached {
    store: Cell<u8>,
    cache: Cell<Option<u8>>,
}

impl Cached {
    pub async fn read(&self) -> u8 {
        if let Some(value) = self.cache.get() {
            return value;
        }
        let value = self.store.get();
        yield_now().await;
        self.cache.set(Some(value));
        value
    }

    pub async fn write(&self, value: u8) {
        for _ in 0..4 {
            yield_now().await;
        }
        self.store.set(value);
        yield_now().await;
        self.cache.set(None);
    }
}

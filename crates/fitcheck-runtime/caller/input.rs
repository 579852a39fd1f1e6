//! Reads a request, and makes the calls that the request describes.

use std::any::Any;
use std::mem::ManuallyDrop;

use crate::laws;
use crate::operation::{Operation, Shower, Value};
use crate::wire::{BORROWED_BUFFER, ERROR_TEXT, FIRST_ARGUMENT, FIRST_LAW, INNER_ERROR, INNER_VALUE, WHOLE};

/// The unread rest of one request.
pub struct Input<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) operations: &'a [Operation],
    /// The first `&mut Vec<u8>` that was made.
    pub(crate) buffer: Option<*mut Vec<u8>>,
    /// The value behind the latest reference that was made.
    pub(crate) last_leak: Option<*mut dyn Any>,
}

impl Input<'_> {
    pub(crate) fn take(&mut self, count: usize) -> &[u8] {
        let (taken, rest) = self.bytes.split_at(count);
        self.bytes = rest;
        taken
    }

    /// Reads a length, an index or a tag, which has 4 bytes.
    pub(crate) fn number(&mut self) -> usize {
        u32::from_le_bytes(self.take(4).try_into().unwrap()) as usize
    }

    /// Reads an integer, a character or the bits of a float, which have 16 bytes.
    pub(crate) fn wide(&mut self) -> i128 {
        i128::from_le_bytes(self.take(16).try_into().unwrap())
    }

    /// Leaks a value, so that a reference to it can be `'static`.
    pub(crate) fn leak<T: Any>(&mut self, value: T) -> &'static mut T {
        let leaked = Box::into_raw(Box::new(value));
        self.last_leak = Some(leaked);
        // SAFETY: the pointer is from a box that nothing else owns.
        unsafe { &mut *leaked }
    }

    /// As [`Self::leak`], for a `&mut` argument.
    pub(crate) fn lend<T: Any>(&mut self, value: T) -> &'static mut T {
        let lent = self.leak(value);
        if let Some(buffer) = (lent as &mut dyn Any).downcast_mut::<Vec<u8>>() {
            self.buffer.get_or_insert(buffer);
        }
        lent
    }

    /// Reads a call and makes it. Returns the value that the request picks, and the function that prints this value.
    ///
    /// Returns `None` if an argument cannot be made, or if the result lacks the part that was picked.
    pub(crate) fn call(&mut self) -> Option<(Value, Option<Shower>)> {
        let index = self.number();
        let pick = self.number();
        if let Some(law) = index.checked_sub(FIRST_LAW) {
            let premises_were_met = laws::check(law, self)?;
            let show: Shower = |met| format!("{:?}", met.downcast_ref::<bool>().unwrap());
            return Some((Box::new(premises_were_met), Some(show)));
        }
        let operation = &self.operations[index];
        let mut slots = Vec::new();
        let mut receiver = None;
        for parameter in &operation.parameters {
            slots.push(ManuallyDrop::new(parameter.make?(self)?));
            if slots.len() == 1 && parameter.name.starts_with('&') {
                receiver = self.last_leak;
            }
        }
        let result = (operation.call)(&slots);
        let value = match pick {
            WHOLE => result,
            INNER_VALUE => (operation.split)(result).ok()?,
            INNER_ERROR => (operation.split)(result).err()?,
            ERROR_TEXT => {
                let text = operation.error_text?(&*(operation.split)(result).err()?);
                return Some((Box::new(text), Some(|text| format!("{:?}", text.downcast_ref::<String>().unwrap()))));
            }
            BORROWED_BUFFER => {
                drop(result);
                // SAFETY: the command asks for this pick only in the outermost call, and only if the first argument is one
                // of the crate's types or a reference to one. So the receiver was leaked for this call alone, and nothing
                // uses it or the buffer again.
                let bytes = unsafe {
                    drop(receiver.map(|receiver| Box::from_raw(receiver)));
                    (*self.buffer?).clone()
                };
                return Some((
                    Box::new(bytes),
                    Some(|bytes| format!("{:?}", bytes.downcast_ref::<Vec<u8>>().unwrap())),
                ));
            }
            _ => {
                // The result may borrow from the argument.
                drop(result);
                let argument = pick - FIRST_ARGUMENT;
                return Some((ManuallyDrop::into_inner(slots.remove(argument)), operation.parameters[argument].show));
            }
        };
        Some((value, operation.results[pick].show))
    }
}

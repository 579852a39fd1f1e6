//! Reads a request, and makes the calls that the request describes.

use std::mem::ManuallyDrop;

use crate::laws;
use crate::operation::{Operation, Shower, Value};
use crate::wire::{FIRST_ARGUMENT, FIRST_LAW, INNER_ERROR, INNER_VALUE, WHOLE};

/// The unread rest of one request.
pub struct Input<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) operations: &'a [Operation],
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
        for parameter in &operation.parameters {
            slots.push(ManuallyDrop::new(parameter.make?(self)?));
        }
        let result = (operation.call)(&slots);
        let value = match pick {
            WHOLE => result,
            INNER_VALUE => (operation.split)(result).ok()?,
            INNER_ERROR => (operation.split)(result).err()?,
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

//! The helper functions of the suggested file. Each returns a generator that is too long to write at a parameter.

use std::collections::{BTreeSet, HashSet};

use super::law::unique_name;
use crate::search::calling::{CallTable, RustWriter, TypeId, is_identifier};

/// The code inside a helper, with the imports that the code needs.
pub struct HelperBody {
    pub code: String,
    pub imports: BTreeSet<String>,
}

impl From<String> for HelperBody {
    fn from(code: String) -> Self {
        Self { code, imports: BTreeSet::new() }
    }
}

struct Helper {
    name: String,
    /// The type of the generated values.
    value_type: String,
    body: HelperBody,
    /// The positions of the helpers that this one calls, directly or not.
    callees: BTreeSet<usize>,
}

pub struct Helpers<'a> {
    pub table: &'a CallTable<'a>,
    writer: RustWriter<'a>,
    defined: Vec<Helper>,
    taken_names: HashSet<String>,
    /// The positions of the helpers that the code being written calls, directly or not.
    called: BTreeSet<usize>,
}

impl<'a> Helpers<'a> {
    pub fn new(table: &'a CallTable, crate_name: &'a str) -> Self {
        // The file imports these names from the library.
        let taken_names = ["any", "generate", "laws", "property"].map(str::to_owned).into();
        Self {
            table,
            writer: RustWriter::outside(table, crate_name),
            defined: Vec::new(),
            taken_names,
            called: BTreeSet::new(),
        }
    }

    pub fn type_name(&mut self, ty: TypeId) -> String {
        self.writer.type_name(ty).unwrap_or_default()
    }

    /// Defines a helper and returns its position. If a helper with the same body exists, that one is used instead.
    ///
    /// The helper is in the file only if something calls it.
    pub fn define(&mut self, name: &str, value_type: &str, write_body: impl FnOnce(&mut Self) -> HelperBody) -> usize {
        let called_outside = std::mem::take(&mut self.called);
        let body = write_body(self);
        let callees = std::mem::replace(&mut self.called, called_outside);
        if let Some(same) = self.defined.iter().position(|helper| helper.body.code == body.code) {
            return same;
        }
        let name = if is_identifier(name) { name.to_owned() } else { format!("some_{name}") };
        let name = unique_name(&name, &mut self.taken_names);
        self.defined.push(Helper { name, value_type: value_type.to_owned(), body, callees });
        self.defined.len() - 1
    }

    /// [Defines](Self::define) a helper, and returns a call of it.
    pub fn call(&mut self, name: &str, value_type: &str, write_body: impl FnOnce(&mut Self) -> HelperBody) -> String {
        let position = self.define(name, value_type, write_body);
        self.called.insert(position);
        self.called.extend(&self.defined[position].callees);
        format!("{}()", self.defined[position].name)
    }

    /// The source of each helper that is called.
    pub fn functions(&self) -> impl Iterator<Item = String> {
        self.called_helpers().map(|Helper { name, value_type, body, .. }| {
            format!("fn {name}() -> impl Generator<Value = {value_type}> {{\n    {}\n}}\n", body.code)
        })
    }

    /// The imports that the called helpers need.
    pub fn imports(&self) -> impl Iterator<Item = &String> {
        self.called_helpers().flat_map(|helper| &helper.body.imports)
    }

    fn called_helpers(&self) -> impl Iterator<Item = &Helper> {
        self.called.iter().map(|&position| &self.defined[position])
    }
}

//! Splits the source into function *bodies*, which matter only to the tests that enter them, and the *outline*, which
//! is all the rest and may matter to any test.
//!
//! Each body and each file's outline gets a digest. Comments and the positions of tokens are in no digest, so new
//! lines above some code change none. The order of the items does count.
//!
//! A function that can act without being entered is not listed as a body, and stays in the outline. `distance` has the
//! rules for that. So does any code that the scan does not understand. A mistake in that direction only costs time.

mod attributes;
mod distance;
mod scan;

#[cfg(test)]
mod tests;

use std::ops::Index;

use camino::Utf8PathBuf;
pub use distance::Macros;

use crate::digest::Digest;
use crate::sources::{FileId, Sources};
use crate::syntax::Span;

#[derive(Debug, Default)]
pub struct Outline {
    /// One for each file of the sources.
    pub files: Vec<FileOutline>,
    /// The bodies, sorted by file and then by position. None lies inside another.
    pub bodies: Vec<Body>,
    pub macros: Macros,
}

/// An index into [`Outline::bodies`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BodyIndex(pub usize);

#[derive(Debug, Default)]
pub struct FileOutline {
    /// The part that every build compiles.
    pub product: OutlinePart,
    /// The part under `#[cfg(test)]`. A `#[test]` function is no part of it, so a new test changes no outline.
    pub tests: OutlinePart,
    /// The files that are included as documentation which no macro reads.
    pub included_docs: Vec<Utf8PathBuf>,
    /// The other files that the outline includes as data.
    pub included_data: Vec<Utf8PathBuf>,
    /// The file includes some file whose name is computed, or stands in a doctest.
    pub includes_unknown_file: bool,
    /// The items that may define a trait's methods where the scan cannot see them, such as the calls of macros.
    pub opaque_items: Vec<Span>,
}

#[derive(Debug, Default)]
pub struct OutlinePart {
    pub digest: Digest,
    /// See [`Body::sees_positions`].
    pub sees_positions: bool,
}

/// A function, with all that is nested in it.
#[derive(Debug)]
pub struct Body {
    pub file: FileId,
    /// The function's own name.
    pub name: String,
    /// Tells the function from the others in its file. It does not change when the function is edited or moved.
    pub key: Digest,
    /// The digest of the function's attributes, signature and body.
    pub digest: Digest,
    /// The whole item.
    pub span: Span,
    /// The offset at which a statement can be inserted to run first.
    pub entry: usize,
    /// The header of the trait's `impl` block that holds the function. Such a function can be called without its name.
    pub trait_header: Option<Span>,
    /// The function has an attribute such as `#[test]`.
    pub is_test: bool,
    pub is_const: bool,
    /// The function declares a constant or a static, which the compiler evaluates.
    pub declares_constants: bool,
    /// The function can see line numbers, its own or its callers', or it holds the text of a source file.
    pub sees_positions: bool,
    /// The files that the function includes as data.
    pub included_data: Vec<Utf8PathBuf>,
}

impl Outline {
    pub fn of(sources: &Sources) -> Self {
        let macros = Macros::of(sources);
        let rules = distance::Rules::new(sources, &macros);
        let mut bodies = Vec::new();
        let files = sources.iter().map(|(id, file)| scan::file(id, file, &rules, &mut bodies)).collect();
        Self { files, bodies, macros }
    }

    pub fn each_body(&self) -> impl Iterator<Item = (BodyIndex, &Body)> {
        self.bodies.iter().enumerate().map(|(index, body)| (BodyIndex(index), body))
    }

    /// The body whose function holds this span of a file. There is none if the span is in the outline.
    pub fn body_at(&self, file: FileId, span: Span) -> Option<BodyIndex> {
        let after = self.bodies.partition_point(|body| (body.file, body.span.start) <= (file, span.start));
        let index = after.checked_sub(1)?;
        let body = &self.bodies[index];
        (body.file == file && body.span.contains(span)).then_some(BodyIndex(index))
    }
}

impl Index<BodyIndex> for Outline {
    type Output = Body;

    fn index(&self, index: BodyIndex) -> &Body {
        &self.bodies[index.0]
    }
}

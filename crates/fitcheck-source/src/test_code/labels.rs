//! Marks the parts of a generated test with comments, so that an error of the compiler can be traced to one of them.

use crate::syntax::Span;

const OPEN: &str = "/*<fitcheck ";
const CLOSE: &str = "/*fitcheck>*/";

/// A part of a generated test. The numbers are the caller's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    Test(usize),
    View(usize),
    Literal(usize),
    /// The code that the user would get, if it is only a part of the test.
    NewCode(usize),
}

pub fn labelled(label: Label, code: &str) -> String {
    format!("{OPEN}{label:?}*/{code}{CLOSE}")
}

/// The labelled stretches of a file. Each comes after the stretches inside it.
pub fn labels_in(text: &str) -> Vec<(Label, Span)> {
    let mut marks: Vec<(usize, &str)> = text.match_indices(OPEN).chain(text.match_indices(CLOSE)).collect();
    marks.sort_unstable();
    let (mut open, mut found) = (Vec::new(), Vec::new());
    for (at, mark) in marks {
        if mark == OPEN {
            open.push((at, read_label(&text[at + OPEN.len()..])));
        } else if let Some((start, Some(label))) = open.pop() {
            found.push((label, Span::new(start, at + CLOSE.len())));
        }
    }
    found
}

fn read_label(text: &str) -> Option<Label> {
    let (kind, rest) = text.split_once('(')?;
    let number = rest.split_once(')')?.0.parse().ok()?;
    let labels = [Label::Test, Label::View, Label::Literal, Label::NewCode].map(|label| label(number));
    labels.into_iter().find(|label| format!("{label:?}").starts_with(kind))
}

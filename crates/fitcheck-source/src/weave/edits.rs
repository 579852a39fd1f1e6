//! Edits to a file that may nest, and the text that results from them.

use std::cmp::Reverse;

use super::{Blame, WovenFile};
use crate::mutate::{Lead, Mutant};
use crate::syntax::{Code, Span, Splice};

/// The order of edits at the same place. An edit of an earlier layer goes outside, or before, one of a later layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    /// The label of a whole scope or test.
    Scope,
    /// The mark that records entering a body.
    Entry,
    /// The marker that tells whether a region is compiled.
    Marker,
    /// A step count, or a mark of shared state.
    Step,
    /// The mutated copies of a function, an arm or a constant.
    Copies,
    /// The guard that chooses an arm.
    Guard,
    /// A mark that records reaching a block or an edit.
    Lead,
    /// The switch around a statement.
    Statement,
    /// The switch around an expression.
    Expression,
    /// The call that stands in for a `&` in a computed constant.
    Borrow,
    /// The replacement of some tokens.
    Token,
}

/// Text to insert, with labels that say what is to blame for an error in each part.
#[derive(Clone, Debug, Default)]
pub struct BlamedText {
    string: String,
    labels: Vec<(Span, Blame)>,
}

impl BlamedText {
    pub fn push(&mut self, text: &str) {
        self.string.push_str(text);
    }

    pub fn push_blamed(&mut self, text: &str, blame: Blame) {
        self.labels.push((Span::new(self.string.len(), self.string.len() + text.len()), blame));
        self.push(text);
    }

    fn append(&mut self, other: &Self) {
        let shift = self.string.len();
        self.labels.extend(
            other.labels.iter().map(|(span, blame)| (Span::new(span.start + shift, span.end + shift), blame.clone())),
        );
        self.push(&other.string);
    }
}

impl<T: Into<String>> From<T> for BlamedText {
    fn from(string: T) -> Self {
        Self { string: string.into(), labels: Vec::new() }
    }
}

/// One change to a file: an insertion, a replacement, or text that is wrapped around a span.
#[derive(Clone, Debug)]
pub struct Edit {
    pub span: Span,
    layer: Layer,
    /// The text that goes before the span, or that replaces the span.
    open: BlamedText,
    /// The text that goes after the span. If this is `None`, `open` replaces the span.
    close: Option<BlamedText>,
    /// What is to blame for an error anywhere in the edit's result.
    blame: Option<Blame>,
}

impl Edit {
    pub fn wrap(span: Span, layer: Layer, open: impl Into<BlamedText>, close: impl Into<BlamedText>) -> Self {
        Self { span, layer, open: open.into(), close: Some(close.into()), blame: None }
    }

    pub fn insert(at: usize, layer: Layer, text: impl Into<BlamedText>) -> Self {
        Self { span: Span::empty(at), layer, open: text.into(), close: None, blame: None }
    }

    pub fn replace(span: Span, text: impl Into<BlamedText>) -> Self {
        Self { span, ..Self::insert(span.start, Layer::Token, text) }
    }

    /// An edit that changes no text, and only says what is to blame for an error in `span`.
    pub fn label(span: Span, blame: Blame) -> Self {
        Self::wrap(span, Layer::Scope, "", "").blaming(blame)
    }

    /// Makes `statement` run before the code at `lead`.
    pub fn lead(lead: Lead, layer: Layer, statement: &str) -> Self {
        match lead {
            Lead::Before(at) => Self::insert(at, layer, statement),
            Lead::Around(span) => Self::wrap(span, layer, format!("{{{statement}("), ")}"),
        }
    }

    pub fn blaming(self, blame: Blame) -> Self {
        Self { blame: Some(blame), ..self }
    }

    /// Whether the edit lies inside `span`. Text that is inserted at the very edge of a span is outside it.
    fn is_inside(&self, span: Span) -> bool {
        if self.span.is_empty() {
            span.start < self.span.start && self.span.end < span.end
        } else {
            span.contains(self.span)
        }
    }
}

/// The edits that make a mutant's change.
pub fn of_mutant(mutant: &Mutant) -> Vec<Edit> {
    let replace = |splice: &Splice| Edit::replace(splice.span, &splice.text);
    match mutant.splices.as_slice() {
        // Two insertions, such as a pair of brackets, must wrap the code between them. They then stay inside any other
        // edit that ends at the same place.
        [open, close, rest @ ..] if open.span.is_empty() && close.span.is_empty() => {
            let pair = Edit::wrap(open.span.to(close.span), Layer::Expression, &open.text, &close.text);
            rest.iter().map(replace).chain([pair]).collect()
        }
        splices => splices.iter().map(replace).collect(),
    }
}

/// The edits that each copy of some code needs just as the original does, such as step counts. They are sorted by their
/// start.
pub struct SharedEdits(Vec<Edit>);

impl SharedEdits {
    pub fn new(mut edits: Vec<Edit>) -> Self {
        edits.sort_by_key(|edit| edit.span.start);
        Self(edits)
    }

    pub fn into_edits(self) -> Vec<Edit> {
        self.0
    }

    /// A copy of `span` on one line, with the shared edits and with `changes`. A shared edit is left out if one of the
    /// `changes` replaces the code that it belongs to.
    pub fn copy(&self, code: &Code, span: Span, changes: &[Edit]) -> String {
        let first = self.0.partition_point(|edit| edit.span.start < span.start);
        let survives =
            |edit: &&Edit| !changes.iter().any(|change| change.close.is_none() && edit.is_inside(change.span));
        let shared =
            self.0[first..].iter().take_while(|edit| edit.span.start < span.end).filter(|edit| edit.is_inside(span));
        let edits: Vec<&Edit> = shared.filter(survives).chain(changes).collect();
        let splices: Vec<Splice> =
            events(&edits).iter().map(|event| Splice::replace(event.span, &event.text.string)).collect();
        code.one_line(span, &splices)
    }
}

/// One piece of text that an edit puts into the file. An edit that wraps a span has two.
struct Event<'a> {
    /// The original text that the event replaces.
    span: Span,
    text: &'a BlamedText,
    /// The index of the edit.
    edit: usize,
    kind: EventKind,
}

/// At one offset, events come in the order of these kinds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EventKind {
    Close,
    Insert,
    Open,
    Replace,
}

/// The events of the edits, in the order in which their text appears.
fn events<'a>(edits: &[&'a Edit]) -> Vec<Event<'a>> {
    let mut events = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let Span { start, end } = edit.span;
        let rank = (edit.layer as isize, index as isize);
        let mut add = |kind, span: Span, text, other_end: usize, rank: (isize, isize)| {
            // Outer wraps open first and close last.
            events.push(((span.start, kind, Reverse(other_end), rank), Event { span, text, edit: index, kind }));
        };
        match &edit.close {
            Some(close) => {
                add(EventKind::Open, Span::empty(start), &edit.open, end, rank);
                add(EventKind::Close, Span::empty(end), close, start, (-rank.0, -rank.1));
            }
            None if start == end => add(EventKind::Insert, edit.span, &edit.open, end, rank),
            None => add(EventKind::Replace, edit.span, &edit.open, end, rank),
        }
    }
    events.sort_by_key(|&(order, _)| order);
    events.into_iter().map(|(_, event)| event).collect()
}

/// Makes the edits, and works out where each label stands in the resulting text.
pub fn render(original: &str, edits: &[Edit]) -> WovenFile {
    let mut woven = BlamedText::default();
    let mut starts = vec![0; edits.len()];
    let mut done = 0;
    for event in events(&edits.iter().collect::<Vec<_>>()) {
        woven.push(&original[done..event.span.start]);
        done = event.span.end;
        if event.kind != EventKind::Close {
            starts[event.edit] = woven.string.len();
        }
        woven.append(event.text);
        if event.kind != EventKind::Open
            && let Some(blame) = &edits[event.edit].blame
        {
            woven.labels.push((Span::new(starts[event.edit], woven.string.len()), blame.clone()));
        }
    }
    woven.push(&original[done..]);
    WovenFile { text: woven.string, labels: woven.labels }
}

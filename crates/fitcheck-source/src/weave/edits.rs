//! Nested edits to a file, and the text that results.

use std::cmp::Reverse;

use super::{Blame, WovenFile};
use crate::mutate::{Lead, Mutant};
use crate::syntax::{Code, Span, Splice};

/// Of edits at the same place, the earlier layer is the outer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Scope,
    Marker,
    Step,
    Copies,
    Guard,
    Lead,
    Statement,
    Expression,
    Token,
}

/// Inserted text, and who is to blame for parts of it.
#[derive(Clone, Debug, Default)]
pub struct Text {
    string: String,
    labels: Vec<(Span, Blame)>,
}

impl Text {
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

impl<T: Into<String>> From<T> for Text {
    fn from(string: T) -> Self {
        Self { string: string.into(), labels: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub span: Span,
    layer: Layer,
    open: Text,
    /// `None` where `open` takes the place of the span.
    close: Option<Text>,
    blame: Option<Blame>,
}

impl Edit {
    pub fn wrap(span: Span, layer: Layer, open: impl Into<Text>, close: impl Into<Text>) -> Self {
        Self { span, layer, open: open.into(), close: Some(close.into()), blame: None }
    }

    pub fn insert(at: usize, layer: Layer, text: impl Into<Text>) -> Self {
        Self { span: Span::empty(at), layer, open: text.into(), close: None, blame: None }
    }

    pub fn replace(span: Span, text: impl Into<Text>) -> Self {
        Self { span, ..Self::insert(span.start, Layer::Token, text) }
    }

    /// Runs a statement before the code at `lead`.
    pub fn lead(lead: Lead, layer: Layer, statement: &str) -> Self {
        match lead {
            Lead::Before(at) => Self::insert(at, layer, statement),
            Lead::Around(span) => Self::wrap(span, layer, format!("{{{statement}("), ")}"),
        }
    }

    pub fn blaming(self, blame: Blame) -> Self {
        Self { blame: Some(blame), ..self }
    }

    /// Text inserted at the very edge of a span is outside it.
    fn is_inside(&self, span: Span) -> bool {
        if self.span.len() == 0 {
            span.start < self.span.start && self.span.end < span.end
        } else {
            span.contains(self.span)
        }
    }
}

/// A mutant's own edits.
pub fn of_mutant(mutant: &Mutant) -> Vec<Edit> {
    let replace = |splice: &Splice| Edit::replace(splice.span, &splice.text);
    match mutant.splices.as_slice() {
        // Two insertions belong around what is between them, inside anything else that ends there.
        [open, close, rest @ ..] if open.span.len() + close.span.len() == 0 => {
            let pair = Edit::wrap(open.span.to(close.span), Layer::Expression, &open.text, &close.text);
            rest.iter().map(replace).chain([pair]).collect()
        }
        splices => splices.iter().map(replace).collect(),
    }
}

/// The edits that every copy of the code needs too, such as step counts.
pub struct Common(Vec<Edit>);

impl Common {
    pub fn new(mut edits: Vec<Edit>) -> Self {
        edits.sort_by_key(|edit| edit.span.start);
        Self(edits)
    }

    pub fn into_edits(self) -> Vec<Edit> {
        self.0
    }

    /// A copy of `span` on one line, with `changes` made.
    pub fn copy(&self, code: &Code, span: Span, changes: &[Edit]) -> String {
        let first = self.0.partition_point(|edit| edit.span.start < span.start);
        let survives =
            |edit: &&Edit| !changes.iter().any(|change| change.close.is_none() && edit.is_inside(change.span));
        let common =
            self.0[first..].iter().take_while(|edit| edit.span.start < span.end).filter(|edit| edit.is_inside(span));
        let edits: Vec<&Edit> = common.filter(survives).chain(changes).collect();
        let splices: Vec<Splice> =
            events(&edits).iter().map(|event| Splice::replace(event.span, &event.text.string)).collect();
        code.one_line(span, &splices)
    }
}

struct Event<'a> {
    span: Span,
    text: &'a Text,
    edit: usize,
    opens: bool,
    closes: bool,
}

/// At one offset: wraps close, inner first; then come insertions; then wraps open, outer first.
fn events<'a>(edits: &[&'a Edit]) -> Vec<Event<'a>> {
    let mut events = Vec::new();
    for (index, edit) in edits.iter().enumerate() {
        let Span { start, end } = edit.span;
        let rank = (edit.layer as isize, index as isize);
        let event = |span, text, opens, closes| Event { span, text, edit: index, opens, closes };
        match &edit.close {
            Some(close) => {
                events.push(((start, 2, Reverse(end), rank), event(Span::empty(start), &edit.open, true, false)));
                events
                    .push(((end, 0, Reverse(start), (-rank.0, -rank.1)), event(Span::empty(end), close, false, true)));
            }
            None => events.push((
                (start, if start == end { 1 } else { 3 }, Reverse(end), rank),
                event(edit.span, &edit.open, true, true),
            )),
        }
    }
    events.sort_by_key(|&(order, _)| order);
    events.into_iter().map(|(_, event)| event).collect()
}

pub fn render(original: &str, edits: &[Edit]) -> WovenFile {
    let mut woven = Text::default();
    let mut starts = vec![0; edits.len()];
    let mut done = 0;
    for event in events(&edits.iter().collect::<Vec<_>>()) {
        woven.push(&original[done..event.span.start]);
        done = event.span.end;
        if event.opens {
            starts[event.edit] = woven.string.len();
        }
        woven.append(event.text);
        if let Some(blame) = edits[event.edit].blame.clone().filter(|_| event.closes) {
            woven.labels.push((Span::new(starts[event.edit], woven.string.len()), blame));
        }
    }
    woven.push(&original[done..]);
    WovenFile { text: woven.string, labels: woven.labels }
}

//! The operators: each looks at one piece of syntax and proposes edits to it.

pub mod arithmetic;
pub mod idioms;
pub mod logic;
pub mod statements;
pub mod values;

use syn::{BinOp, Expr, ExprBinary};

use super::Operator;
use crate::syntax::{Code, Span, Splice};

/// The operators that look at any expression.
pub const ON_EXPRESSIONS: [fn(&Place) -> Vec<Candidate>; 4] =
    [values::propose, logic::propose, arithmetic::propose, idioms::propose];

/// An expression, and the little that operators know of its place.
pub struct Place<'a> {
    pub code: &'a Code,
    pub expr: &'a Expr,
    pub span: Span,
    /// It is one side of a comparison whose boundary mutant already acts as this side plus one.
    pub prefers_lower: bool,
    /// Its type is fixed by its place.
    pub sealed: bool,
    /// If it is a range, it is used in a way that takes any kind of range.
    pub counts: bool,
}

/// How far the consequences of an edit reach beyond the edited expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Local,
    /// A sign or a cast around it takes part in its meaning.
    Literal,
    /// The new operator binds differently, so its neighbours may group anew.
    Regroups,
    /// The expression gets another type.
    Retypes,
}

pub struct Candidate {
    pub operator: Operator,
    pub description: String,
    pub splices: Vec<Splice>,
    pub effect: Effect,
    /// Code that no longer exists after the edit.
    pub removed: Option<Span>,
}

impl Candidate {
    /// The code that the edit removes, unless that code is a condition, which is taken to move no value.
    pub fn deleted(&self) -> Option<Span> {
        self.removed.filter(|_| !matches!(self.operator, Operator::Condition | Operator::Guard))
    }

    pub fn new(operator: Operator, description: String, splices: Vec<Splice>) -> Self {
        Self { operator, description, splices, effect: Effect::Local, removed: None }
    }

    pub fn replace(operator: Operator, code: &Code, span: Span, text: &str) -> Self {
        let description = format!("`{}` replaced by `{}`", excerpt(code, span), shorten(text));
        Self::new(operator, description, vec![Splice::replace(span, text)])
    }

    pub fn delete(operator: Operator, code: &Code, span: Span) -> Self {
        Self::new(operator, format!("`{}` deleted", excerpt(code, span)), vec![Splice::delete(span)]).removing(span)
    }

    pub fn with(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    pub fn removing(self, span: Span) -> Self {
        Self { removed: Some(span), ..self }
    }
}

/// Swaps a binary operator for another.
fn swap(operator: Operator, code: &Code, binary: &ExprBinary, new: &str) -> Candidate {
    let span = Span::of(&binary.op);
    let mut candidate = Candidate::replace(operator, code, span, new);
    // `a**b` must not become the comment `a/*b`, nor `a>=-b` the arrow `a<-b`.
    if code.text()[span.end..].starts_with(['*', '-', '&', '|', '<']) {
        candidate.splices[0].text.push(' ');
    }
    // After a type, `<` would open its generic arguments.
    if matches!(new, "<" | "<<") && ends_in_cast(&binary.left) {
        let left = Span::of(&binary.left);
        candidate.splices.splice(0..0, [Splice::insert(left.start, "("), Splice::insert(left.end, ")")]);
    }
    candidate
}

fn ends_in_cast(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(binary) => ends_in_cast(&binary.right),
        other => matches!(other, Expr::Cast(_)),
    }
}

/// Deletes a prefix operator.
fn drop_prefix(operator: Operator, place: &Place, unary: &syn::ExprUnary) -> Candidate {
    let sign = Span::of(&unary.op);
    let description = format!("`{}` dropped from `{}`", &place.code.text()[sign], excerpt(place.code, place.span));
    // `return!done` must not become `returndone`.
    let gap = if place.code.text()[..sign.start].ends_with(char::is_alphanumeric) { " " } else { "" };
    Candidate::new(operator, description, vec![Splice::replace(sign, gap)]).with(Effect::Literal)
}

pub fn is_assignment(op: &BinOp) -> bool {
    use BinOp::*;
    matches!(
        op,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitXorAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}

/// Whether a condition binds variables, as `if let` does.
pub fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(binary) => binds(&binary.left) || binds(&binary.right),
        other => matches!(other, Expr::Let(_)),
    }
}

const EXCERPT_CHARS: usize = 48;

/// A piece of code, on one short line.
pub fn excerpt(code: &Code, span: Span) -> String {
    let tokens = code.indexes(span);
    let enough = tokens.start + EXCERPT_CHARS;
    let end = if enough < tokens.end { code.span(enough).end } else { span.end };
    let shown = Span::new(span.start, end);
    // A chain of calls often has each dot on a new line.
    let dots = code.indexes(shown).skip(1).filter(|&at| code.word(at) == ".");
    let gaps: Vec<Splice> =
        dots.map(|at| Splice::delete(Span::new(code.span(at - 1).end, code.span(at).start))).collect();
    shorten(code.one_line(shown, &gaps).trim())
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_joins_a_chain_of_calls_and_keeps_each_literal_as_it_is() {
        let code = Code::new("names\n    .join(\" . \")\n    .len()".to_owned()).unwrap();
        assert_eq!(excerpt(&code, code.whole()), "names.join(\" . \").len()");
    }
}

//! The operators. Each looks at one piece of syntax and proposes edits to it, as [`Candidate`]s.
//!
//! An operator only says what the edit is. The walker finds the syntax, and chooses a switch for the edit.
//!
//! `CONTRIBUTING.md` has the steps for adding an operator.

pub mod arithmetic;
pub mod idioms;
pub mod logic;
pub mod statements;
pub mod values;

use syn::{BinOp, Expr, ExprBinary};

use super::{Equivalence, Operator};
use crate::syntax::{Code, Span, Splice};

/// The functions that the walker calls for every expression.
pub const ON_EXPRESSIONS: [fn(&Subject) -> Vec<Candidate>; 4] =
    [values::propose, logic::propose, arithmetic::propose, idioms::propose];

/// An expression to propose edits for, and the little that an operator needs to know about its context.
pub struct Subject<'a> {
    pub code: &'a Code,
    pub expr: &'a Expr,
    /// The span of the expression, without its attributes.
    pub span: Span,
    /// The way in which to move the expression, if it is a literal.
    ///
    /// It is `Down` where another mutant already acts as moving it up. For example, `a <= 5` for `a < 5` is `a < 6`.
    pub direction: Direction,
    /// The expression's place decides its type, so an edit cannot change that type.
    pub has_fixed_type: bool,
    /// The expression is a range that stands where any kind of range would do, as in a `for` loop or an index.
    pub takes_any_range: bool,
}

/// The way in which a literal moves to its neighbour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
}

impl Direction {
    fn reversed(self) -> Self {
        if self == Self::Up { Self::Down } else { Self::Up }
    }

    fn step(self) -> i8 {
        if self == Self::Up { 1 } else { -1 }
    }
}

/// How far an edit's consequences reach beyond the edited expression. The switch must cover all of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Only the expression's own value changes.
    Local,
    /// A sign or a cast around the expression takes part in its meaning, as in `-128i8`.
    Literal,
    /// The new operator has another precedence, so its neighbours may group differently, as with `&&` for `||`.
    Regroups,
    /// The expression gets another type, as when `.rev()` is dropped.
    Retypes,
}

/// An edit that an operator proposes. The walker makes a [`super::Mutant`] of it.
pub struct Candidate {
    pub operator: Operator,
    /// The edit in words. It is part of the mutant's id, so changing an operator's wording changes ids.
    pub description: String,
    /// The edit, as at least one splice, in the order of their positions.
    pub splices: Vec<Splice>,
    pub effect: Effect,
    /// The code that no longer exists after the edit. Type inference or a closure's captures may have relied on it.
    pub removed: Option<Span>,
    pub equivalence: Option<Equivalence>,
}

impl Candidate {
    /// The code that the edit removes, unless that code is a condition, which is taken to move no value.
    pub fn deleted(&self) -> Option<Span> {
        self.removed.filter(|_| !matches!(self.operator, Operator::Condition | Operator::Guard))
    }

    /// An edit with a description of its own, whose effect is [`Effect::Local`].
    pub fn new(operator: Operator, description: String, splices: Vec<Splice>) -> Self {
        Self { operator, description, splices, effect: Effect::Local, removed: None, equivalence: None }
    }

    /// An edit that puts `text` in place of `span`.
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

    /// Says that the code in `span` no longer exists after the edit.
    pub fn removing(self, span: Span) -> Self {
        Self { removed: Some(span), ..self }
    }
}

/// An edit that replaces the operator of a binary expression by `new`.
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

/// An edit that deletes the `!` or the `-` before an expression.
fn drop_prefix(operator: Operator, subject: &Subject, unary: &syn::ExprUnary) -> Candidate {
    let sign = Span::of(&unary.op);
    let description =
        format!("`{}` dropped from `{}`", &subject.code.text()[sign], excerpt(subject.code, subject.span));
    // `return!done` must not become `returndone`.
    let gap = if subject.code.text()[..sign.start].ends_with(char::is_alphanumeric) { " " } else { "" };
    Candidate::new(operator, description, vec![Splice::replace(sign, gap)]).with(Effect::Literal)
}

/// Whether the operator is a compound assignment, such as `+=`.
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

/// The start of a piece of code, on one short line, for a description.
pub fn excerpt(code: &Code, span: Span) -> String {
    let tokens = code.indexes(span);
    let enough = tokens.start + EXCERPT_CHARS;
    let end = if enough < tokens.end { code.span(enough).end } else { span.end };
    let shown = Span::new(span.start, end);
    // A chain of calls often has each dot on a new line. Those line breaks must not become spaces.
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

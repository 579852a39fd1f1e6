//! Writes the copy of a test that reports its values to the runtime's observer.
//!
//! The copy's assertions do not fail. They report whether they hold, so that the test goes on when a literal is varied.

use super::{Label, PointKind, TestFunction, labelled};
use crate::syntax::{Span, Splice, apply};

const CALLER: &str = "crate::__fitcheck_caller";
/// How a view names the value of its point, unless the point is a variable.
pub const OBSERVED_VALUE: &str = "(*__value)";

/// What one copy observes and varies.
#[derive(Default)]
pub struct Observing {
    /// For each point, the number and the expression of each view. The numbers start after those of the points, because
    /// a point's own number is for the view that tells whether its assertion holds.
    pub views: Vec<Vec<(usize, String)>>,
    /// The literals that can be varied, each with its number.
    pub literals: Vec<(usize, Span)>,
}

impl TestFunction<'_> {
    /// The whole item, with the same name as the original.
    pub fn observing_copy(&self, observing: &Observing) -> String {
        let start = format!("let __observer = {CALLER}::observer::Observer::start();");
        let mut splices = vec![Splice::insert(self.body.start, start)];
        for &(number, span) in &observing.literals {
            let varied = format!("{CALLER}::observer::varied({number}, {})", self.text(span));
            splices.push(Splice::replace(span, labelled(Label::Literal(number), &varied)));
        }
        for (outcome, (point, views)) in self.points.iter().zip(&observing.views).enumerate() {
            let observe = |(number, view): &(usize, String)| {
                labelled(Label::View(*number), &format!("{CALLER}::observe!({number}, {view});"))
            };
            let views: String = views.iter().map(observe).collect();
            let report = |condition: &str| format!("{views} {CALLER}::observe!({outcome}, {condition});");
            let Span { start, end } = point.statement;
            let mut bind = |value: Span, then: &str| {
                splices.push(Splice::replace(Span::new(start, value.start), "match &("));
                splices.push(Splice::replace(Span::new(value.end, end), format!(") {{ __value => {{ {then} }} }};")));
            };
            match point.kind {
                PointKind::Variable(_) => splices.push(Splice::insert(end, views)),
                PointKind::Dropped(_) if views.is_empty() => {}
                PointKind::Dropped(value) => bind(value, &views),
                PointKind::Command(command) => bind(command, &views),
                PointKind::Weak { subject, condition } => {
                    bind(subject, &report(&format!("__value{}", self.text(Span::new(subject.end, condition.end)))));
                }
                PointKind::Condition(condition) => bind(condition, &report("*__value")),
                PointKind::Comparison { actual, expected, is_equality } => {
                    let (left, right, names) = match actual.start < expected.start {
                        true => (actual, expected, ["__value", "__expected"]),
                        false => (expected, actual, ["__expected", "__value"]),
                    };
                    let holds = format!("(*{} {} *{})", names[0], if is_equality { "==" } else { "!=" }, names[1]);
                    let arm = format!(")) {{ ({}) => {{ {} }} }};", names.join(", "), report(&holds));
                    splices.push(Splice::replace(Span::new(start, left.start), "match (&("));
                    splices.push(Splice::replace(Span::new(left.end, right.start), "), &("));
                    splices.push(Splice::replace(Span::new(right.end, end), arm));
                }
            }
        }
        splices.sort_by_key(|splice| splice.span);
        apply(self.code.text(), self.span, &splices)
    }
}

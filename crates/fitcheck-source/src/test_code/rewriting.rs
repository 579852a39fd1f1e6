//! Writes what the user is offered: a test with one more assertion, or a copy of a test with other literals.

use std::collections::HashSet;

use super::{Point, PointKind, Statement, TestFunction};
use crate::syntax::{Span, Splice, apply};

impl TestFunction<'_> {
    /// The code of a point's value, with some literals replaced.
    pub fn value_at(&self, point: &Point, literals: &[Splice]) -> String {
        match &point.kind {
            PointKind::Variable(name) => name.clone(),
            &(PointKind::Dropped(span)
            | PointKind::Command(span)
            | PointKind::Weak { subject: span, .. }
            | PointKind::Condition(span)
            | PointKind::Comparison { actual: span, .. }) => self.with_literals(span, literals),
        }
    }

    fn with_literals(&self, span: Span, literals: &[Splice]) -> String {
        apply(self.code.text(), span, literals.iter().filter(|literal| span.contains(literal.span)))
    }

    /// The edit that puts an assertion after a variable's statement, or in place of any other point's statement.
    pub fn edit_at(&self, point: &Point, assertion: &str) -> Splice {
        match point.kind {
            PointKind::Variable(_) => self.edit_after(point, assertion),
            _ => Splice::replace(point.statement, assertion),
        }
    }

    /// The edit that puts an assertion after a point's statement.
    pub fn edit_after(&self, point: &Point, assertion: &str) -> Splice {
        match self.line_break_before(point.statement.start) {
            Some(line_break) => Splice::insert(self.after_comment(point.statement.end), line_break + assertion),
            None => Splice::insert(point.statement.end, format!(" {assertion}")),
        }
    }

    /// Whether the point is an assertion that uses no variable which can change, and that another statement can follow.
    pub fn is_independent_assertion(&self, point: &Point) -> bool {
        point.kind.is_assertion()
            && self.can_end_at(point)
            && self.text(point.statement).ends_with(';')
            && !self.variables_in(point.statement).any(|name| self.is_mutable(name))
    }

    /// Whether the point's statement uses a variable of the test.
    pub fn uses_variable(&self, point: &Point) -> bool {
        self.variables_in(point.statement).next().is_some()
    }

    fn is_mutable(&self, name: &str) -> bool {
        self.bindings().any(|binding| binding.name == name && binding.is_mutable)
    }

    /// The line ending and the indentation before an offset, unless code stands before it on its line.
    fn line_break_before(&self, offset: usize) -> Option<String> {
        let (earlier, indentation) = self.code.text()[..offset].rsplit_once('\n')?;
        let line_end = if earlier.ends_with('\r') { "\r\n" } else { "\n" };
        indentation.trim().is_empty().then(|| format!("{line_end}{indentation}"))
    }

    /// The end of the comment that follows an offset on its line, or else the offset.
    fn after_comment(&self, offset: usize) -> usize {
        let rest = self.code.text()[offset..].lines().next().unwrap_or_default();
        if rest.trim_start().starts_with("//") { offset + rest.len() } else { offset }
    }

    /// The whole item under another name, with an edit.
    pub fn renamed(&self, name: &str, edit: &Splice) -> String {
        apply(self.code.text(), self.span, [&Splice::replace(self.name, name), edit])
    }

    /// The edit that puts a copy of the test after the test.
    pub fn edit_for_copy(&self, copy: &str) -> Splice {
        let gap = self.line_break_before(self.span.start).unwrap_or("\n".to_owned());
        Splice::insert(self.after_comment(self.span.end), format!("{}{gap}{copy}", gap.trim_end_matches([' ', '\t'])))
    }

    /// Whether a copy can end at this point, which it can only outside any inner block.
    pub fn can_end_at(&self, point: &Point) -> bool {
        self.statements.iter().any(|statement| statement.span == point.statement)
    }

    /// A copy that has other literals, and ends with an assertion at the point `last`. It keeps only the earlier statements
    /// that may matter. `updated` gives the code for an earlier assertion that must stay, or `None` if there is none.
    pub fn varied_copy(
        &self,
        name: &str,
        literals: &[Splice],
        (last, assertion): (&Point, &str),
        mut updated: impl FnMut(usize) -> Option<String>,
    ) -> Option<String> {
        let position = self.statements.iter().position(|statement| statement.span == last.statement)?;
        let (end, mut needed): (usize, HashSet<&str>) = match &last.kind {
            PointKind::Variable(variable) => (position + 1, [variable.as_str()].into()),
            _ => (position, self.variables_in(last.statement).collect()),
        };
        let mut lines = vec![assertion.to_owned()];
        for statement in self.statements[..end].iter().rev() {
            let is_own = |point: &Point| point.statement == statement.span && point.kind.is_assertion();
            let assertion = self.points.iter().position(is_own);
            if !self.is_needed(statement, assertion.is_some(), &needed) {
                continue;
            }
            lines.push(assertion.map_or_else(|| Some(self.with_literals(statement.span, literals)), &mut updated)?);
            for binding in &statement.bindings {
                needed.remove(binding.name.as_str());
            }
            let value_start = self.code.next_of(self.code.index_at(statement.span.start), &["=", ";"]);
            let value_start = if statement.bindings.is_empty() { statement.span } else { self.code.span(value_start) };
            needed.extend(self.variables_in(value_start.to(statement.span)));
        }
        lines.reverse();
        if let Some(result) = self.statements[position + 1..].last().filter(|_| self.returns_result) {
            lines.push(self.text(result.span).to_owned());
        }

        let line_break = self.line_break_before(self.statements[0].span.start).unwrap_or(" ".to_owned());
        let body: String = lines.iter().flat_map(|line| [&line_break, line]).map(String::as_str).collect();
        let closing = self.line_break_before(self.body.end).unwrap_or(" ".to_owned());
        // The doc comments describe the original.
        let first_attribute = self.code.indexes(self.span).find(|&at| self.code.word(at) == "#")?;
        let item = self.code.span(first_attribute).to(self.span);
        Some(apply(
            self.code.text(),
            item,
            &[Splice::replace(self.name, name), Splice::replace(self.body, body + &closing)],
        ))
    }

    /// An assertion as it is written, with some literals replaced.
    pub fn statement_at(&self, point: &Point, literals: &[Splice]) -> String {
        self.with_literals(point.statement, literals)
    }

    fn bindings(&self) -> impl Iterator<Item = &super::Binding> {
        self.statements.iter().flat_map(|statement| &statement.bindings)
    }

    fn variables_in(&self, span: Span) -> impl Iterator<Item = &str> {
        let words = self.code.idents(span).filter(|&(at, _)| self.code.word_before(at, 1) != ".").map(|(_, word)| word);
        words.chain(self.code.captured_names(span)).filter(|word| self.bindings().any(|binding| binding.name == *word))
    }

    /// Whether a statement may matter to the later statements, which use the `needed` variables.
    fn is_needed(&self, statement: &Statement, is_assertion: bool, needed: &HashSet<&str>) -> bool {
        let may_change_needed =
            self.variables_in(statement.span).any(|name| needed.contains(name) && self.is_mutable(name));
        if is_assertion {
            return may_change_needed;
        }
        // A variable such as `_guard` is there for its effect.
        let is_wanted = |name: &str| needed.contains(name) || name.starts_with('_');
        statement.bindings.is_empty() || may_change_needed || statement.bindings.iter().any(|it| is_wanted(&it.name))
    }
}

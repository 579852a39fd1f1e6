//! Turns a proposed edit into a mutant, and chooses a switch that behaves as the plain edit does.

use super::{Closure, Walker};
use crate::mutate::locals::Reliance;
use crate::mutate::operators::{Candidate, Effect};
use crate::mutate::{Arm, Mutant, Operator, ScopeKind, Switch, Unswitchable, WholeFunctionCause};
use crate::syntax::Span;

impl Walker<'_> {
    /// Records edits to the expression that is being visited.
    pub(super) fn propose(&mut self, candidates: impl IntoIterator<Item = Candidate>) {
        for candidate in candidates {
            let anchor = self.enclosing.anchor(candidate.effect);
            self.record(candidate, anchor.map_or(Switch::Function, Switch::Expression));
        }
    }

    /// Records an edit as a mutant. `wanted` is the narrowest switch that could hold the edit.
    pub(super) fn record(&mut self, mut candidate: Candidate, wanted: Switch) {
        let Some((scope, region)) = self.here.location else { return };
        let edited = candidate.splices[0].span.to(candidate.splices[candidate.splices.len() - 1].span);
        if self.parsed.cuts_repetition(edited) {
            return;
        }
        // The edit keeps the line breaks of the text that it replaces, so that later lines keep their numbers.
        for splice in &mut candidate.splices {
            let line_breaks = self.code.text()[splice.span].split_inclusive('\n').filter(|line| line.ends_with('\n'));
            splice.text.extend(line_breaks.map(|line| if line.ends_with("\r\n") { "\r\n" } else { "\n" }));
        }
        // In `..end`, the range gives `end` its type. In `..end - 1` it does not, so that edit counts as removing a
        // use.
        let is_wrapped = candidate.operator == Operator::RangeBound;
        let untyped = candidate.removed.or(self.enclosing.anchor(Effect::Local).filter(|_| is_wrapped));
        let reliance = untyped.and_then(|span| self.here.locals.reliance_on(self.code, span));
        // The arm that is deleted may be the one that gives the `match` its type.
        let gives_type = matches!(wanted, Switch::Arm(_))
            && self.enclosing.anchor(candidate.effect).is_some_and(|span| !self.enclosing.has_fixed_type(span));
        let narrow = self.narrow_switch(&candidate, wanted, reliance);
        let switch = self.switch_in_scope(&candidate, &self.catalog[scope].kind, narrow);
        self.catalog.mutants.push(Mutant {
            // The ids are given once all the mutants of the file are known.
            id: String::new(),
            former_id: String::new(),
            file: self.file,
            operator: candidate.operator,
            scope,
            region,
            switch,
            whole_function_cause: narrow.err(),
            lead: self.here.lead,
            may_break_inference: reliance.is_some() || gives_type && candidate.removed.is_some(),
            equivalence: candidate.equivalence.filter(|_| reliance.is_none()),
            noise: self.here.noise,
            skipped: None,
            description: candidate.description,
            splices: candidate.splices,
        });
    }

    /// Widens `wanted` until it behaves as the plain edit does. Fails if only a copy of the whole function would.
    fn narrow_switch(
        &self,
        candidate: &Candidate,
        wanted: Switch,
        reliance: Option<Reliance>,
    ) -> Result<Switch, WholeFunctionCause> {
        if wanted == Switch::Function {
            return Err(match candidate.operator {
                operator if operator.replaces_body() => WholeFunctionCause::ReplacesBody,
                Operator::PatternBound => WholeFunctionCause::InLetPattern,
                _ => WholeFunctionCause::ChangesType,
            });
        }
        if self.here.in_binding_macro {
            return Err(WholeFunctionCause::InBindingMacro);
        }
        let mut switch = match (self.here.atom, wanted) {
            (None, _) => wanted,
            (Some(atom), Switch::Expression(span)) if span.contains(atom) => wanted,
            (Some(atom), _) => Switch::Expression(atom),
        };
        let has_owning_variable = |span: Span| self.here.variables_make_owners && self.code.text()[span].contains('$');
        if let Switch::Expression(span) = switch
            && (has_owning_variable(span) || self.types.may_borrow_temporary(self.code, span))
        {
            let covering = self.enclosing.covering_temporaries(span);
            switch = Switch::Expression(covering.ok_or(WholeFunctionCause::DropsTemporary)?);
        }
        if let Switch::Expression(span) | Switch::Statement(span) | Switch::Arm(Arm { span, .. }) = switch
            && self.parsed.cuts_repetition(span)
        {
            return Err(WholeFunctionCause::CutsRepetition);
        }
        if self.may_change_captures(candidate) {
            return Err(WholeFunctionCause::ChangesCaptures);
        }
        if reliance == Some(Reliance::Likely) {
            return Err(WholeFunctionCause::ChangesInference);
        }
        Ok(switch)
    }

    /// The switch that an edit gets in a scope of this kind. `narrow` is the result of [`Self::narrow_switch`].
    fn switch_in_scope(
        &self,
        candidate: &Candidate,
        kind: &ScopeKind,
        narrow: Result<Switch, WholeFunctionCause>,
    ) -> Result<Switch, Unswitchable> {
        if matches!(kind, ScopeKind::Constant(_)) {
            return Ok(Switch::Constant);
        }
        let may_keep_parameter = || {
            candidate.operator.replaces_body()
                || candidate.deleted().is_some_and(|span| self.may_move_undroppable(span))
        };
        if !self.here.undroppable.is_empty() && may_keep_parameter() {
            return Err(Unswitchable::MayDropInConstFn);
        }
        match (narrow, kind.copy_obstacle()) {
            (Ok(switch), _) => Ok(switch),
            (Err(_), None) => Ok(Switch::Function),
            (Err(cause), Some(obstacle)) => Err(Unswitchable::CannotCopyFunction(obstacle, cause)),
        }
    }

    /// Whether the edit may change what the enclosing closure captures.
    ///
    /// With a switch, the closure would still capture what only the removed code uses, and so would still drop it.
    fn may_change_captures(&self, candidate: &Candidate) -> bool {
        let (Some(removed), Some(Closure { span, is_move })) = (candidate.removed, self.here.closure) else {
            return false;
        };
        if !is_move {
            // Such a closure owns only what its code moves, and any deleted code may move something.
            return candidate.deleted().is_some();
        }
        let code = self.code;
        let is_variable = |&(at, name): &(usize, &str)| {
            let is_member = code.word_before(at, 1) == "." && code.word_before(at, 2) != ".";
            !is_member && !name.starts_with(char::is_uppercase) && !matches!(code.word(at + 1), ":" | "!")
        };
        // A variable does not matter if the rest of the closure uses it too, or if it has no destructor.
        let rest = [Span::new(span.start, removed.start), Span::new(removed.end, span.end)];
        let is_harmless =
            |name: &str| rest.iter().chain(&*self.here.plain_parameters).any(|&span| code.mentions(span, name));
        code.idents(removed).filter(is_variable).any(|(_, name)| !is_harmless(name))
    }

    /// Whether the deleted code may be what passes on a parameter that the `const fn` could not drop. Any use of the
    /// parameter counts, except a write to one of its fields.
    fn may_move_undroppable(&self, deleted: Span) -> bool {
        let code = self.code;
        let is_written = |at: usize| code.word(at + 1) == "." && code.word(at + 3) == "=";
        code.idents(deleted).any(|(at, name)| {
            !is_written(at) && self.here.undroppable.iter().any(|&parameter| code.mentions(parameter, name))
        })
    }
}

//! Weaves in the mutants of one scope. Each mutant becomes a copy of some code, behind a switch that is set at run
//! time.
//!
//! Only one mutant is ever on, so a copy holds no further switches, and the text does not grow exponentially. Each copy
//! is written on one line, so that the original code keeps its line numbers.

use std::collections::{BTreeMap, HashMap};

use super::edits::{self, BlamedText, Edit, Layer, SharedEdits};
use super::glue::Probe;
use super::sites::CONTROL_CHOICE;
use super::{Blame, Site, Sites, Trigger};
use crate::mutate::{Arm, Catalog, Function, Lead, MutantIndex, Operator, Scope, ScopeKind, Switch};
use crate::syntax::{Code, Span};

/// Adds the edits and the triggers for the mutants of one scope.
pub struct SwitchWeaver<'a> {
    pub catalog: &'a Catalog,
    pub sites: &'a Sites,
    pub code: &'a Code,
    pub shared: &'a SharedEdits,
    pub scope: &'a Scope,
    pub watches_values: bool,
    pub edits: &'a mut Vec<Edit>,
    pub triggers: &'a mut HashMap<MutantIndex, Trigger>,
}

impl SwitchWeaver<'_> {
    /// Weaves in the mutants. Those that have the same switch form a *group*, and share one `match` and one site.
    pub fn weave(&mut self, mutants: &[(MutantIndex, Switch)]) {
        let mut groups: BTreeMap<Switch, Vec<MutantIndex>> = BTreeMap::new();
        for &(mutant, switch) in mutants {
            groups.entry(switch).or_default().push(mutant);
        }
        for (switch, group) in groups {
            for &mutant in &group {
                // Each mutant in a constant has a switch of its own, in every function that it changes.
                let site = self.sites.switch(if switch == Switch::Constant { mutant } else { group[0] });
                let moves_calls = self.copied_span(switch, mutant).is_some_and(|span| self.moves_calls(span, mutant));
                self.triggers.insert(
                    mutant,
                    Trigger { site, choice: self.sites.choice(mutant), reach: site, watch: None, moves_calls },
                );
            }
            match (switch, &self.scope.kind) {
                (Switch::Expression(span), _) => self.expression(span, group),
                (Switch::Statement(span), _) => self.statement(span, group),
                (Switch::Arm(arm), _) => self.arm(arm, group),
                (Switch::Function, ScopeKind::Function(function)) => self.function(function, &group),
                _ => {}
            }
        }
        if let ScopeKind::Function(function) = &self.scope.kind {
            let to_check = mutants
                .iter()
                .filter(|&&(mutant, switch)| switch != Switch::Function && self.catalog[mutant].may_break_inference);
            self.check_inference(function, to_check.map(|&(mutant, _)| mutant));
        }
    }

    /// The code of which the mutant gets a copy, if it gets one.
    fn copied_span(&self, switch: Switch, mutant: MutantIndex) -> Option<Span> {
        match (switch, &self.scope.kind) {
            (Switch::Arm(_), _) if self.catalog[mutant].operator == Operator::DeleteArm => None,
            (Switch::Expression(span) | Switch::Statement(span), _) => Some(span),
            (Switch::Arm(arm), _) => Some(arm.span),
            (Switch::Function, ScopeKind::Function(function)) => Some(function.body),
            _ => None,
        }
    }

    /// Whether the one-line copy of `span` moves something that can see its own line number: a call, an index, a `?` or
    /// a macro.
    fn moves_calls(&self, span: Span, mutant: MutantIndex) -> bool {
        let splices = &self.catalog[mutant].splices;
        let is_kept = |&at: &usize| !splices.iter().any(|splice| splice.span.contains(self.code.span(at)));
        self.code.text()[span].contains('\n')
            && !self.catalog[mutant].operator.replaces_body()
            && self.code.indexes(span).filter(is_kept).any(|at| matches!(self.code.word(at), "(" | "[" | "?" | "!"))
    }

    /// Whether the group also needs a copy without any edit. See [`Trigger::control`].
    fn needs_control(&self, group: &[MutantIndex]) -> bool {
        group.iter().any(|mutant| self.triggers[mutant].moves_calls)
    }

    /// An expression that gives the choice at the group's switch.
    fn choice(&self, group: &[MutantIndex]) -> String {
        Probe::seen_from(self.scope).choice(self.sites.switch(group[0]))
    }

    /// A copy of `span` on one line, with the mutant's edit.
    fn copy(&self, span: Span, mutant: MutantIndex) -> String {
        self.shared.copy(self.code, span, &edits::of_mutant(&self.catalog[mutant]))
    }

    /// Writes the arms of the `match` on the choice that follow the original's arm, and the closing brace. Each copy
    /// stands between `open` and `close`.
    fn arms(&self, span: Span, group: &[MutantIndex], (open, close): (&str, &str), text: &mut BlamedText) {
        if self.needs_control(group) {
            let copy = format!(",{CONTROL_CHOICE}=>{open}{}{close}", self.shared.copy(self.code, span, &[]));
            text.push_blamed(&copy, Blame::Group(group.to_vec()));
        }
        for &mutant in group {
            let is_last = Some(&mutant) == group.last();
            text.push(&format!(",{}=>", if is_last { "_".to_owned() } else { self.sites.choice(mutant).to_string() }));
            text.push_blamed(&format!("{open}{}{close}", self.copy(span, mutant)), Blame::Mutant(mutant));
        }
        text.push("}");
    }

    /// Turns `a + b` into `(match choice { 0 => (a + b), _ => (a - b) })`.
    fn expression(&mut self, span: Span, group: Vec<MutantIndex>) {
        let (open, close) = if self.is_block_like(span) { ("{", "}") } else { ("(", ")") };
        let mut rest = BlamedText::from(")");
        self.arms(span, &group, ("(", ")"), &mut rest);
        let may_keep_value = group.iter().any(|&mutant| self.catalog[mutant].operator.may_keep_value());
        let watch = Some(self.sites.second(group[0])).filter(|_| self.watches_values && may_keep_value);
        if let Some(site) = watch {
            rest.push(&Probe::seen_from(self.scope).watch(site));
            for mutant in &group {
                if let Some(trigger) = self.triggers.get_mut(mutant) {
                    trigger.watch = watch;
                }
            }
        }
        rest.push(close);
        let open = if watch.is_some() { format!("{open}match ") } else { open.to_owned() };
        // The original comes first, so that it decides the type, and so that a type error points at a mutant.
        let start = format!("{open}match {}{{0=>(", self.choice(&group));
        self.edits.push(Edit::wrap(span, Layer::Expression, start, rest).blaming(Blame::Group(group)));
    }

    /// Whether the expression could be a statement without a semicolon, or could follow an `else`. Its switch must then
    /// be a block too.
    fn is_block_like(&self, span: Span) -> bool {
        let tokens = self.code.indexes(span);
        let starts_like_block = matches!(
            self.code.word(tokens.start),
            "{" | "'" | "if" | "match" | "for" | "while" | "loop" | "unsafe" | "const"
        );
        let is_macro = || {
            tokens
                .clone()
                .find(|&at| self.code.skip(at) == tokens.end)
                .is_some_and(|open| self.code.word_before(open, 1) == "!")
        };
        self.code.word(tokens.end - 1) == "}" && (starts_like_block || is_macro())
    }

    /// Turns `a();` into `match choice { 0 => { a(); }, _ => {} }`.
    fn statement(&mut self, span: Span, group: Vec<MutantIndex>) {
        let mut rest = BlamedText::from("}");
        self.arms(span, &group, ("{", "}"), &mut rest);
        let start = format!("match {}{{0=>{{", self.choice(&group));
        self.edits.push(Edit::wrap(span, Layer::Statement, start, rest).blaming(Blame::Group(group)));
    }

    /// Gives each mutated pattern an arm of its own before the original arm. Guards choose among those arms.
    ///
    /// A deleted arm needs no copy: under its choice, no guard lets a value in.
    fn arm(&mut self, arm: Arm, group: Vec<MutantIndex>) {
        let choice = self.choice(&group);
        let guard = |value: u32| match arm.guard {
            None => Edit::insert(arm.pattern_end, Layer::Guard, format!(" if {choice}=={value} ")),
            Some(span) if self.code.mentions(span, "let") => {
                Edit::wrap(span, Layer::Guard, format!("{choice}=={value}&&"), "")
            }
            Some(span) => Edit::wrap(span, Layer::Guard, format!("{choice}=={value}&&("), ")"),
        };
        let mut copies = BlamedText::default();
        for &mutant in group.iter().filter(|&&mutant| self.catalog[mutant].operator != Operator::DeleteArm) {
            let mut changes = edits::of_mutant(&self.catalog[mutant]);
            changes.push(guard(self.sites.choice(mutant)));
            copies.push_blamed(
                self.shared.copy(self.code, arm.span, &changes).trim_end_matches(','),
                Blame::Mutant(mutant),
            );
            copies.push(",");
        }
        if self.needs_control(&group) {
            copies.push(self.shared.copy(self.code, arm.span, &[guard(CONTROL_CHOICE)]).trim_end_matches(','));
            copies.push(",");
        }
        if arm.has_fallback {
            self.edits.push(guard(0));
        }
        self.edits.push(Edit::wrap(arm.span, Layer::Copies, copies, "").blaming(Blame::Group(group)));
    }

    /// Starts the function's body with `match choice { 0 => {}, _ => return { mutated body } }`.
    fn function(&mut self, function: &Function, group: &[MutantIndex]) {
        let mut text = BlamedText::from(format!("match {}{{0=>{{}}", self.choice(group)));
        self.arms(function.body, group, ("return{", "}"), &mut text);
        self.edits.push(Edit::insert(function.body.start, Layer::Copies, text));

        // A test that enters the function may still not reach the edit. So a second site, nearer to the edit, records
        // that.
        let mut leads: BTreeMap<Lead, Site> = BTreeMap::new();
        for mutant in group {
            if let (Some(lead), Some(trigger)) = (self.catalog[*mutant].lead, self.triggers.get_mut(mutant)) {
                trigger.reach = *leads.entry(lead).or_insert(self.sites.second(*mutant));
            }
        }
        let probe = Probe::seen_from(self.scope);
        self.edits.extend(leads.into_iter().map(|(lead, site)| Edit::lead(lead, Layer::Lead, &probe.mark(site))));
    }

    /// Makes the compiler check that the function's types can be inferred without the code that these mutants remove.
    ///
    /// A switch keeps the original code in sight of type inference, so a mutant could compile when woven although its
    /// plain edit does not. The check is a copy of the body that never runs, with many removals made at once. If types
    /// can be inferred after all of those, they can after each one alone.
    fn check_inference(&mut self, function: &Function, mutants: impl Iterator<Item = MutantIndex>) {
        // Each copy holds removals that do not overlap. Each removal comes with the mutants that make it.
        let mut copies: Vec<Vec<(Span, Vec<MutantIndex>)>> = Vec::new();
        for mutant in mutants {
            let span = self.catalog[mutant].span();
            // Forcing a condition to `true` removes the same code as forcing it to `false`, so one check serves both.
            if let Some((_, alike)) = copies.iter_mut().flatten().find(|(other, _)| *other == span) {
                alike.push(mutant);
                continue;
            }
            match copies.iter_mut().find(|copy| !copy.iter().any(|(other, _)| other.overlaps(span))) {
                Some(copy) => copy.push((span, vec![mutant])),
                None => copies.push(vec![(span, vec![mutant])]),
            }
        }
        for copy in copies {
            let changes: Vec<Edit> =
                copy.iter().flat_map(|(_, alike)| edits::of_mutant(&self.catalog[alike[0]])).collect();
            let body = self.shared.copy(self.code, function.body, &changes);
            let text = if function.copy_obstacle.is_none() {
                format!("if false{{return{{{body}}};}}")
            } else {
                format!("if false{{let _=||{{{body}}};loop{{}}}}")
            };
            let members = copy.into_iter().flat_map(|(_, alike)| alike).collect();
            self.edits.push(Edit::insert(function.body.start, Layer::Copies, text).blaming(Blame::Group(members)));
        }
    }
}

//! Weaves one scope's mutants in, each as a copy of some code behind a run-time switch.
//!
//! Only one mutant is ever on, so a copy holds no further switches and the text grows gently.
//! Copies are written on one line, which keeps the original's line numbers.

use std::collections::{BTreeMap, HashMap};

use super::edits::{self, Common, Edit, Layer, Text};
use super::glue::{CONTROL_CHOICE, Probe, choice_of, second_site};
use super::{Blame, Site, Trigger};
use crate::mutate::{Arm, Catalog, Function, Lead, MutantIndex, Operator, Scope, ScopeKind, Switch};
use crate::syntax::{Code, Span};

pub struct Switches<'a> {
    pub catalog: &'a Catalog,
    pub code: &'a Code,
    pub common: &'a Common,
    pub scope: &'a Scope,
    pub watches_values: bool,
    pub edits: &'a mut Vec<Edit>,
    pub triggers: &'a mut HashMap<MutantIndex, Trigger>,
}

impl Switches<'_> {
    pub fn weave(&mut self, mutants: &[(MutantIndex, Switch)]) {
        let mut groups: BTreeMap<Switch, Vec<MutantIndex>> = BTreeMap::new();
        mutants.iter().for_each(|&(mutant, switch)| groups.entry(switch).or_default().push(mutant));
        for (switch, group) in groups {
            for &mutant in &group {
                let site = Site(if switch == Switch::Constant { mutant.0 } else { group[0].0 });
                let moves_calls = self.copied_span(switch, mutant).is_some_and(|span| self.moves_calls(span, mutant));
                self.triggers
                    .insert(mutant, Trigger { site, choice: choice_of(mutant), reach: site, watch: None, moves_calls });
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
            let doubtful = mutants
                .iter()
                .filter(|&&(mutant, switch)| switch != Switch::Function && self.catalog[mutant].may_break_inference);
            self.check_inference(function, doubtful.map(|&(mutant, _)| mutant));
        }
    }

    fn copied_span(&self, switch: Switch, mutant: MutantIndex) -> Option<Span> {
        match (switch, &self.scope.kind) {
            (Switch::Arm(_), _) if self.catalog[mutant].operator == Operator::DeleteArm => None,
            (Switch::Expression(span) | Switch::Statement(span), _) => Some(span),
            (Switch::Arm(arm), _) => Some(arm.span),
            (Switch::Function, ScopeKind::Function(function)) => Some(function.body),
            _ => None,
        }
    }

    /// Whether the one-line copy of `span` keeps something that could ask for its own line.
    fn moves_calls(&self, span: Span, mutant: MutantIndex) -> bool {
        let splices = &self.catalog[mutant].splices;
        let is_kept = |&at: &usize| !splices.iter().any(|splice| splice.span.contains(self.code.span(at)));
        self.code.text()[span].contains('\n')
            && !self.catalog[mutant].operator.replaces_body()
            && self.code.indexes(span).filter(is_kept).any(|at| matches!(self.code.word(at), "(" | "[" | "?" | "!"))
    }

    fn needs_control(&self, group: &[MutantIndex]) -> bool {
        group.iter().any(|mutant| self.triggers[mutant].moves_calls)
    }

    fn choice(&self, group: &[MutantIndex]) -> String {
        Probe::seen_from(self.scope).choice(Site(group[0].0))
    }

    fn copy(&self, span: Span, mutant: MutantIndex) -> String {
        self.common.copy(self.code, span, &edits::of_mutant(&self.catalog[mutant]))
    }

    /// The arms of a `match` on the choice, after the original's.
    fn arms(&self, span: Span, group: &[MutantIndex], (open, close): (&str, &str), text: &mut Text) {
        if self.needs_control(group) {
            let copy = format!(",{CONTROL_CHOICE}=>{open}{}{close}", self.common.copy(self.code, span, &[]));
            text.push_blamed(&copy, Blame::Group(group.to_vec()));
        }
        for &mutant in group {
            let is_last = Some(&mutant) == group.last();
            text.push(&format!(",{}=>", if is_last { "_".to_owned() } else { choice_of(mutant).to_string() }));
            text.push_blamed(&format!("{open}{}{close}", self.copy(span, mutant)), Blame::Mutant(mutant));
        }
        text.push("}");
    }

    fn expression(&mut self, span: Span, group: Vec<MutantIndex>) {
        let (open, close) = if self.is_block_like(span) { ("{", "}") } else { ("(", ")") };
        let mut rest = Text::from(")");
        self.arms(span, &group, ("(", ")"), &mut rest);
        let is_telling = group.iter().any(|&mutant| self.catalog[mutant].operator.may_keep_value());
        let watch = Some(second_site(self.catalog, group[0])).filter(|_| self.watches_values && is_telling);
        if let Some(site) = watch {
            rest.push(&Probe::seen_from(self.scope).watch(site));
            group.iter().for_each(|&mutant| _ = self.triggers.entry(mutant).and_modify(|it| it.watch = watch));
        }
        rest.push(close);
        let open = if watch.is_some() { format!("{open}match ") } else { open.to_owned() };
        // The original comes first, so that it gives the type and the errors point at the mutants.
        let start = format!("{open}match {}{{0=>(", self.choice(&group));
        self.edits.push(Edit::wrap(span, Layer::Expression, start, rest).blaming(Blame::Group(group)));
    }

    /// Whether the expression could be a statement without a semicolon, or follow an `else`.
    fn is_block_like(&self, span: Span) -> bool {
        let tokens = self.code.indexes(span);
        let starts_so = matches!(
            self.code.word(tokens.start),
            "{" | "'" | "if" | "match" | "for" | "while" | "loop" | "unsafe" | "const"
        );
        let is_macro = || {
            tokens
                .clone()
                .find(|&at| self.code.skip(at) == tokens.end)
                .is_some_and(|open| self.code.word_before(open, 1) == "!")
        };
        self.code.word(tokens.end - 1) == "}" && (starts_so || is_macro())
    }

    fn statement(&mut self, span: Span, group: Vec<MutantIndex>) {
        let mut rest = Text::from("}");
        self.arms(span, &group, ("{", "}"), &mut rest);
        let start = format!("match {}{{0=>{{", self.choice(&group));
        self.edits.push(Edit::wrap(span, Layer::Statement, start, rest).blaming(Blame::Group(group)));
    }

    /// Each mutated pattern gets an arm of its own, and guards choose among the arms.
    fn arm(&mut self, arm: Arm, group: Vec<MutantIndex>) {
        let choice = self.choice(&group);
        let guard = |value: u32| match arm.guard {
            None => Edit::insert(arm.pattern_end, Layer::Guard, format!(" if {choice}=={value} ")),
            Some(span) if self.code.mentions(span, "let") => {
                Edit::wrap(span, Layer::Guard, format!("{choice}=={value}&&"), "")
            }
            Some(span) => Edit::wrap(span, Layer::Guard, format!("{choice}=={value}&&("), ")"),
        };
        let mut copies = Text::default();
        for &mutant in group.iter().filter(|&&mutant| self.catalog[mutant].operator != Operator::DeleteArm) {
            let mut changes = edits::of_mutant(&self.catalog[mutant]);
            changes.push(guard(choice_of(mutant)));
            copies.push_blamed(
                self.common.copy(self.code, arm.span, &changes).trim_end_matches(','),
                Blame::Mutant(mutant),
            );
            copies.push(",");
        }
        if self.needs_control(&group) {
            copies.push(self.common.copy(self.code, arm.span, &[guard(CONTROL_CHOICE)]).trim_end_matches(','));
            copies.push(",");
        }
        self.edits.extend(arm.has_fallback.then(|| guard(0)));
        self.edits.push(Edit::wrap(arm.span, Layer::Copies, copies, "").blaming(Blame::Group(group)));
    }

    fn function(&mut self, function: &Function, group: &[MutantIndex]) {
        let mut text = Text::from(format!("match {}{{0=>{{}}", self.choice(group)));
        self.arms(function.body, group, ("return{", "}"), &mut text);
        self.edits.push(Edit::insert(function.body.start, Layer::Copies, text));

        // Entering the function is not yet reaching the edit.
        let mut leads: BTreeMap<Lead, Site> = BTreeMap::new();
        for mutant in group {
            if let (Some(lead), Some(trigger)) = (self.catalog[*mutant].lead, self.triggers.get_mut(mutant)) {
                trigger.reach = *leads.entry(lead).or_insert(second_site(self.catalog, *mutant));
            }
        }
        let probe = Probe::seen_from(self.scope);
        self.edits.extend(leads.into_iter().map(|(lead, site)| Edit::lead(lead, Layer::Lead, &probe.mark(site))));
    }

    /// Has the compiler check, without running it, the function with many removals made at once.
    /// If its types can still be inferred, they can after each removal alone.
    fn check_inference(&mut self, function: &Function, mutants: impl Iterator<Item = MutantIndex>) {
        let mut copies: Vec<Vec<(Span, Vec<MutantIndex>)>> = Vec::new();
        for mutant in mutants {
            let span = self.catalog[mutant].span();
            // Forcing a condition to `true` removes as much as forcing it to `false`.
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
            let body = self.common.copy(self.code, function.body, &changes);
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

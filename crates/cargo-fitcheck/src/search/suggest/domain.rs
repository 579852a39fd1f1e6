//! The values that a property's arguments get. They are drawn here as the generators that
//! [`super::generators`] writes will draw them.

use std::collections::BTreeMap;
use std::time::Duration;

use fitcheck::{Source, any, generate};
use fitcheck_source::api::Form;

use super::functions::{Argument, Function, Sort, Value};
use super::samples::{Samples, is_plain};
use crate::measure::harness::Arming;
use crate::search::calling::{Answer, Caller, EntryIndex, Head, Menu, Pick, Shape, Term, TypeId};

pub const LONGEST_LIST: usize = 12;
pub const MOST_STEPS: usize = 6;
pub const MODEST: i128 = 1000;
pub const MODEST_SECONDS: u64 = 1_000_000_000;
/// The end of the year 9999, as in the library.
const LAST_SECOND: u64 = 253_402_300_800;
const MOST_CONSTRUCTORS: usize = 4;
/// The longest tuple of generators.
const MOST_MAKERS: usize = 12;
const MOST_MUTATORS: usize = 3;
const MAKER_TRIES: usize = 200;
const DEEPEST_TYPE: usize = 4;

/// A law that fails on the full width may yet hold on the modest one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    /// Small numbers, ASCII text, and values that a parser gave.
    Modest,
    Full,
}

pub struct Makers<'a> {
    pub bases: Vec<&'a Function<'a>>,
    /// Each is then applied a few times, with modest arguments.
    pub steps: Vec<&'a Function<'a>>,
}

pub struct Domain<'a> {
    pub menu: &'a Menu<'a>,
    pub samples: Samples,
    pub makers: BTreeMap<(TypeId, Width), Makers<'a>>,
}

pub fn bounds(min: i128, max: i128, width: Width) -> (i128, i128) {
    let most = if max < MODEST { MODEST / 10 } else { MODEST };
    if width == Width::Full { (min, max) } else { (min.max(-most), most) }
}

impl<'a> Domain<'a> {
    /// Finds makers for the crate's types, the simplest types first. Each must never panic, and seldom refuse.
    pub fn new(menu: &'a Menu, samples: Samples, functions: &'a [Function], caller: &mut Caller) -> Self {
        let mut domain = Self { menu, samples, makers: BTreeMap::new() };
        let makes = |f: &&Function| {
            let kind = menu[f.entry].kind(f.pick()).filter(|kind| kind.has_debug && kind.ty == f.output.ty);
            f.output.sort == Sort::Own && kind.is_some() && !f.changes_first && f.operation.form != Form::Field
        };
        let mut candidates: BTreeMap<TypeId, Vec<&Function>> = BTreeMap::new();
        functions.iter().filter(makes).for_each(|f| candidates.entry(f.output.ty).or_default().push(f));
        let mut candidates: Vec<_> = candidates.into_iter().collect();
        candidates.sort_by_key(|(ty, all)| (all.iter().map(|f| menu[f.entry].depth).max(), *ty));
        for _ in 0..DEEPEST_TYPE {
            for (ty, all) in &candidates {
                // Once only, so that its makers rest on earlier types alone.
                if !domain.makers.contains_key(&(*ty, Width::Modest))
                    && domain.add_makers(*ty, Width::Modest, all, functions, caller)
                {
                    domain.add_makers(*ty, Width::Full, all, functions, caller);
                }
            }
        }
        domain
    }

    /// Says whether there are any.
    fn add_makers(
        &mut self,
        ty: TypeId,
        width: Width,
        all: &[&'a Function],
        functions: &'a [Function],
        caller: &mut Caller,
    ) -> bool {
        let is_parser = |f: &Function| f.inputs.first().is_some_and(|input| input.value.parsed_as.is_some());
        let is_literal = |f: &Function| matches!(f.operation.form, Form::Build { .. });
        let is_new = |f: &&Function| f.inputs.iter().all(|it| it.value.ty != ty && self.can_draw(&it.value));
        let is_sound = |f: &&Function| self.is_sound(caller, |source| self.made_by(f, width, source));
        let mut bases: Vec<&Function> = all.iter().copied().filter(is_new).filter(is_sound).collect();
        bases.sort_by_key(|f| (!is_parser(f), is_literal(f), f.inputs.is_empty()));
        let (parsers, constructors) =
            (bases.iter().filter(|f| is_parser(f)).count(), bases.iter().filter(|f| !is_literal(f)).count());
        bases.drain(constructors.min(MOST_CONSTRUCTORS)..constructors);
        bases.drain(parsers.min(1)..parsers.min(MOST_CONSTRUCTORS));
        bases.truncate(if width == Width::Modest && parsers > 0 { 1 } else { MOST_MAKERS });
        if bases.is_empty() {
            return false;
        }
        let grows = |f: &&Function| f.changes_first && f.inputs.len() > 1 && f.inputs[0].value.ty == ty;
        let is_new = |f: &&Function| f.inputs[1..].iter().all(|it| it.value.ty != ty && self.can_draw(&it.value));
        let mutators: Vec<_> = functions.iter().filter(grows).filter(is_new).collect();
        let mut is_sound_with = |this: &mut Self, steps: &[&'a Function]| {
            this.makers.insert((ty, width), Makers { bases: bases.clone(), steps: steps.to_vec() });
            steps.is_empty() || this.is_sound(caller, |source| this.draw(ty, None, width, source))
        };
        // The full width must reach all that the modest one does, or a law could hold there by default.
        if let Some(steps) = self.makers.get(&(ty, Width::Modest)).map(|modest| modest.steps.clone()) {
            return is_sound_with(self, &steps) || self.makers.remove(&(ty, width)).is_none();
        }
        let mut steps = Vec::new();
        for mutator in mutators {
            if steps.len() < MOST_MUTATORS && is_sound_with(self, &[&steps[..], &[mutator]].concat()) {
                steps.push(mutator);
            }
        }
        self.makers.insert((ty, width), Makers { bases, steps });
        true
    }

    fn is_sound(&self, caller: &mut Caller, draw: impl Fn(&mut Source) -> Option<Term>) -> bool {
        let terms = fitcheck::samples(generate::from_fn(draw)).take(MAKER_TRIES);
        let mut accepted = terms.map(|term| match caller.ask(&term?.request(), Arming::Off) {
            Answer::Returned(_) => Some(1),
            answer => (answer == Answer::Unfit).then_some(0),
        });
        accepted.try_fold(0, |sum, one| Some(sum + one?)).is_some_and(|count: usize| count >= MAKER_TRIES / 10)
    }

    /// Drops these makers, and all that need them.
    pub fn remove(&mut self, entries: &[EntryIndex]) {
        for _ in 0..=DEEPEST_TYPE {
            let is_usable =
                |f: &&Function| !entries.contains(&f.entry) && f.inputs.iter().all(|it| self.can_draw(&it.value));
            let narrowed = |(&key, Makers { bases, steps }): (_, &Makers<'a>)| {
                (
                    key,
                    Makers {
                        bases: bases.iter().copied().filter(is_usable).collect(),
                        steps: steps.iter().copied().filter(is_usable).collect(),
                    },
                )
            };
            self.makers = self.makers.iter().map(narrowed).filter(|(_, makers)| !makers.bases.is_empty()).collect();
        }
    }

    /// Those for the modest width stand in where the full one has none.
    pub fn makers(&self, ty: TypeId, width: Width) -> Option<(&Makers<'a>, Width)> {
        [width, Width::Modest].into_iter().find_map(|width| Some((self.makers.get(&(ty, width))?, width)))
    }

    pub fn can_draw(&self, value: &Value) -> bool {
        value.sort == Sort::Text || self.can_draw_type(value.ty, value.sort == Sort::List)
    }

    fn can_draw_type(&self, ty: TypeId, may_borrow: bool) -> bool {
        let ty_name = self.menu.types[ty].name.as_str();
        match &self.menu.types[ty].shape {
            Shape::Integer { template, .. } => *template == "{0}",
            Shape::Float | Shape::Char => true,
            Shape::Text(_) => ty_name == "String",
            &Shape::List { element, .. } => {
                (may_borrow || !["&", "&mut", "IntoIter"].contains(&ty_name)) && self.can_draw_type(element, false)
            }
            Shape::Variants(all) if ["Option", "()"].contains(&ty_name) => all.last().is_some_and(|(_, fields)| {
                !fields.is_empty() && fields.iter().all(|&it| self.can_draw_type(it, false))
            }),
            Shape::Variants(_) => ["bool", "Ordering", "Duration", "SystemTime"].contains(&ty_name),
            _ => self.makers.contains_key(&(ty, Width::Modest)),
        }
    }

    /// From one source, since the library repeats numbers within a case.
    pub fn sample(&self, arguments: &[Argument], width: Width, seed: u64) -> Option<Vec<Term>> {
        let all = |source: &mut Source| {
            arguments.iter().map(|it| self.draw(it.value.ty, it.value.parsed_as, width, source)).collect()
        };
        fitcheck::samples(generate::from_fn(all)).seed(seed).size([3, 12, 100][seed as usize % 3]).one()
    }

    fn draw(&self, ty: TypeId, parsed_as: Option<TypeId>, width: Width, source: &mut Source) -> Option<Term> {
        let (name, is_full) = (self.menu.types[ty].name.as_str(), width == Width::Full);
        let (head, parts) = match &self.menu.types[ty].shape {
            &Shape::Integer { min, max, .. } => {
                let (min, max) = bounds(min, max, width);
                (Head::Integer(source.draw(generate::range(min..=max))), Vec::new())
            }
            Shape::Float if is_full && name == "f32" => (Head::Float(source.draw(any::<f32>()).into()), Vec::new()),
            Shape::Float if is_full => (Head::Float(source.draw(any())), Vec::new()),
            Shape::Float => (Head::Float(source.draw(generate::range(-MODEST as f64..=MODEST as f64))), Vec::new()),
            Shape::Char if is_full => (Head::Char(source.draw(any())), Vec::new()),
            Shape::Char => (Head::Char(source.draw(generate::range(' '..='~'))), Vec::new()),
            Shape::Text(_) => {
                let near = generate::near(&self.samples[&parsed_as]);
                let text = if is_full {
                    source.draw(generate::weighted(((3, near), (1, generate::string(..=LONGEST_LIST)))))
                } else {
                    source.draw(near)
                };
                (Head::Text(text), Vec::new())
            }
            &Shape::List { element, length, .. } => {
                let item = generate::from_fn(|source: &mut Source| self.draw(element, None, width, source));
                let items = source.draw(generate::vec(item, length.map_or(0..=LONGEST_LIST, |it| it..=it)));
                (Head::List, items.into_iter().collect::<Option<_>>()?)
            }
            Shape::Variants(all) if ["Duration", "SystemTime"].contains(&name) => {
                let time = source.draw(generate::range(..=longest(name, width)));
                let parts = [time.as_secs().into(), time.subsec_nanos().into()].into_iter().zip(&all[0].1);
                (Head::Variant(0), parts.map(|(number, &ty)| Term::leaf(ty, Head::Integer(number))).collect())
            }
            Shape::Variants(all) => {
                let index = source.draw(generate::choice(0..all.len()));
                (
                    Head::Variant(index),
                    all[index].1.iter().map(|&it| self.draw(it, None, width, source)).collect::<Option<_>>()?,
                )
            }
            _ => {
                let (Makers { bases, steps }, width) = self.makers(ty, width)?;
                let base = source.draw(generate::choice(bases));
                let mut value = self.made_by(base, width, source)?;
                let counts: Vec<usize> = steps.iter().map(|_| source.draw(generate::range(0..=MOST_STEPS))).collect();
                for step in steps.iter().zip(counts).flat_map(|(step, count)| std::iter::repeat_n(step, count)) {
                    let rest = step.inputs[1..].iter().map(|it| self.draw(it.value.ty, None, Width::Modest, source));
                    value = self.menu.call(
                        step.entry,
                        Pick::Argument(0),
                        [Some(value)].into_iter().chain(rest).collect::<Option<_>>()?,
                    );
                }
                return Some(value);
            }
        };
        Some(Term { ty, head, parts })
    }

    fn made_by(&self, maker: &Function, width: Width, source: &mut Source) -> Option<Term> {
        let arguments = maker.inputs.iter().map(|it| self.draw(it.value.ty, it.value.parsed_as, width, source));
        Some(self.menu.call(maker.entry, maker.pick(), arguments.collect::<Option<_>>()?))
    }

    /// It errs towards yes: lengths are not looked at, and any plain text is near some sample.
    pub fn contains(&self, term: &Term, width: Width) -> bool {
        let ty = &self.menu.types[term.ty];
        let all_parts = |width| term.parts.iter().all(|part| self.contains(part, width));
        match (&term.head, &ty.shape) {
            (&Head::Call(entry, pick), _) => {
                self.makers(term.ty, width).is_some_and(|(Makers { bases, steps }, width)| {
                    let is_step = steps.iter().any(|it| it.entry == entry) && pick == Pick::Argument(0);
                    (is_step || bases.iter().any(|it| (it.entry, it.pick()) == (entry, pick))) && all_parts(width)
                })
            }
            _ if ["Duration", "SystemTime"].contains(&ty.name.as_str()) => {
                matches!(term.parts[0].head, Head::Integer(seconds) if seconds <= longest(&ty.name, width).as_secs().into())
            }
            _ if width == Width::Full => all_parts(width),
            (Head::Integer(number), &Shape::Integer { min, max, .. }) => {
                let (min, max) = bounds(min, max, width);
                (min..=max).contains(number)
            }
            (Head::Float(number), _) => number.abs() <= MODEST as f64,
            (Head::Char(letter), _) => (' '..='~').contains(letter),
            (Head::Text(text), _) => is_plain(text),
            _ => all_parts(width),
        }
    }
}

fn longest(type_name: &str, width: Width) -> Duration {
    match (type_name, width) {
        ("SystemTime", _) => Duration::from_secs(LAST_SECOND) - Duration::from_nanos(1),
        (_, Width::Full) => Duration::MAX,
        _ => Duration::from_secs(MODEST_SECONDS),
    }
}

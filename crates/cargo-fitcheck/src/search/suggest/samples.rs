//! Finds a few texts that between them run most of the code, for generators to stay near.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::functions::{Function, Sort};
use crate::measure::harness::Arming;
use crate::search::calling::{Answer, Caller, Generator, Head, Literals, Menu, Pick, Term, TypeId, shrink};

const MOST_CALLS: usize = 12_000;
/// A search is over after so many calls that reach nothing new.
const STALE_CALLS: usize = 3000;
const MOST_ACCEPTED: usize = 10;
const MOST_REFUSED: usize = 4;
const LONGEST_SAMPLE: usize = 48;
const USUAL: [&str; 2] = ["abc", "Hello, world 42"];

/// For each type that parsers give, and under `None` for all other functions.
pub type Samples = BTreeMap<Option<TypeId>, Vec<String>>;

struct Find {
    term: Term,
    sites: BTreeSet<usize>,
    is_accepted: bool,
}

fn texts(term: &Term) -> impl Iterator<Item = &String> {
    term.nodes().into_iter().filter_map(|node| if let Head::Text(text) = &node.head { Some(text) } else { None })
}

pub fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_graphic() || " \n\t".contains(c))
}

/// What the crate prints is often what it parses.
pub fn printed(menu: &Menu, functions: &[Function], literals: &Literals, caller: &mut Caller) -> Vec<String> {
    let mut generator = Generator::new(menu, literals, 0);
    let printers = functions
        .iter()
        .filter(|f| f.output.sort == Sort::Text && f.inputs.iter().all(|it| it.value.sort != Sort::Text));
    let mut print = |f: &Function| {
        let term = menu.call(f.entry, f.pick(), generator.arguments(f.entry, None, 3)?);
        let Answer::Returned(text) = caller.ask(&term.request(), Arming::Off) else { return None };
        syn::parse_str::<syn::LitStr>(&text).ok().map(|text| text.value())
    };
    let texts: BTreeSet<String> = printers.flat_map(|f| [f; 20]).filter_map(&mut print).collect();
    texts.into_iter().filter(|text| text.len() <= LONGEST_SAMPLE).collect()
}

/// The functions that take text, by the samples that they share.
pub fn groups<'a>(functions: &'a [Function<'a>]) -> BTreeMap<Option<TypeId>, Vec<&'a Function<'a>>> {
    let mut groups = BTreeMap::from([(None, Vec::new())]);
    for function in functions {
        if let Some(input) = function.inputs.iter().find(|input| input.value.sort == Sort::Text) {
            groups.entry(input.value.parsed_as).or_default().push(function);
        }
    }
    groups
}

pub struct Explorer<'a> {
    pub generator: Generator<'a>,
    pub literals: &'a Literals,
    pub caller: &'a mut Caller,
}

impl Explorer<'_> {
    pub fn samples(&mut self, parsed_as: Option<TypeId>, functions: &[&Function], time: Duration) -> Vec<String> {
        let finds = self.explore(functions, time);
        let mut samples: Vec<String> = USUAL.iter().filter(|_| parsed_as.is_none()).map(|&it| it.to_owned()).collect();
        for (is_accepted, most) in [(true, MOST_ACCEPTED), (false, MOST_REFUSED)] {
            let mut seen = BTreeSet::new();
            let goal = samples.len() + most;
            while samples.len() < goal {
                let fitting = finds.iter().rev().filter(|find| find.is_accepted == is_accepted);
                let Some(best) = fitting.max_by_key(|find| find.sites.difference(&seen).count()) else { break };
                if best.sites.is_subset(&seen) {
                    break;
                }
                let new = &best.sites - &seen;
                let is_written = texts(&best.term).all(|text| self.literals.texts.contains(text));
                let term = shrink(self.generator.menu, best.term.clone(), if is_written { 0 } else { 80 }, |term| {
                    let find = (term.head == best.term.head).then(|| self.run(term.clone())).flatten();
                    find.is_some_and(|it| it.is_accepted == is_accepted && new.is_subset(&it.sites))
                });
                texts(&term).for_each(|text| samples.extend((!samples.contains(text)).then(|| text.clone())));
                seen.extend(new);
            }
        }
        if samples.is_empty() { USUAL.map(str::to_owned).into() } else { samples }
    }

    fn explore(&mut self, functions: &[&Function], time: Duration) -> Vec<Find> {
        let (menu, started) = (self.generator.menu, Instant::now());
        let (mut finds, mut seen, mut last_news): (Vec<Find>, BTreeSet<_>, _) = Default::default();
        let written = functions.iter().filter(|f| f.inputs.len() == 1).flat_map(|f| {
            let call = |text: &String| {
                menu.call(f.entry, Pick::Whole, vec![Term::leaf(f.inputs[0].value.ty, Head::Text(text.clone()))])
            };
            self.literals.texts.iter().map(call)
        });
        let mut written = written.take(MOST_CALLS / 2);
        for call in (0..MOST_CALLS).take_while(|_| !functions.is_empty() && started.elapsed() < time) {
            let generator = &mut self.generator;
            let term = written.next().inspect(|_| last_news = call).or_else(|| {
                match generator.rng.choice(&finds).filter(|_| generator.chance(80)) {
                    Some(known) => {
                        let mut term = known.term.clone();
                        (0..generator.rng.usize(1..3)).for_each(|_| generator.vary_within(&mut term, 1));
                        Some(term)
                    }
                    None => {
                        let entry = generator.rng.choice(functions)?.entry;
                        Some(menu.call(entry, Pick::Whole, generator.arguments(entry, None, 2)?))
                    }
                }
            });
            if let Some(find) = term.and_then(|term| self.run(term))
                && find.sites.iter().filter(|&&site| seen.insert((site, find.is_accepted))).count() > 0
            {
                finds.push(find);
                last_news = call;
            } else if call > last_news + STALE_CALLS {
                break;
            }
        }
        finds
    }

    fn run(&mut self, term: Term) -> Option<Find> {
        texts(&term).all(|text| text.len() <= LONGEST_SAMPLE && is_plain(text)).then_some(())?;
        let (entry, _) = term.call()?;
        let pick = self.generator.menu[entry].kind(Pick::First).map_or(Pick::Whole, |_| Pick::First);
        let picked = self.generator.menu.call(entry, pick, term.parts.clone());
        let is_accepted = match self.caller.ask(&picked.request(), Arming::Trace) {
            Answer::Returned(_) => true,
            Answer::Unfit => false,
            _ => return None,
        };
        Some(Find { term, sites: self.caller.reached().into_iter().collect(), is_accepted })
    }
}

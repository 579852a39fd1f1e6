//! Finds a few texts that together run most of the code. The generators for text then stay near these samples.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use fitcheck_matrix::GreedyCover;

use super::functions::{LawFunction, TypeClass};
use crate::measure::harness::Arming;
use crate::pool::in_parallel;
use crate::search::calling::{
    Answer, CallInput, CallTable, Caller, Corpus, Explorer, Head, InputRun, Literals, NextInput, Novelty, Observation,
    Pick, Purpose, Term, TermGenerator, TypeId, nodes_of, shrink_arguments, snake_case,
};

/// The most calls for one group of functions. Up to half of them pass the literals of the source as they are.
const MOST_CALLS: usize = 12_000;
/// The search ends after this many calls that reach nothing new.
const STALLED_CALLS: u64 = 3000;
const MOST_ACCEPTED_SAMPLES: usize = 10;
const MOST_REFUSED_SAMPLES: usize = 4;
const LONGEST_SAMPLE: usize = 48;
const SHRINK_ATTEMPTS: usize = 80;
/// Each function that prints text is called this many times.
const CALLS_PER_PRINTER: usize = 20;
const ORDINARY_TEXTS: [&str; 2] = ["abc", "Hello, world 42"];

/// The samples for one group of functions.
pub struct TextSamples {
    /// The name for their generator in the file, such as `version_text`.
    pub name: String,
    pub texts: Vec<String>,
}

/// The samples for the parsers of each type. The key `None` has the samples for all other text.
pub type Samples = BTreeMap<Option<TypeId>, Arc<TextSamples>>;

/// Whether the text has only printable ASCII characters, line breaks and tabs.
pub fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_graphic() || " \n\t".contains(c))
}

/// Texts that the crate's functions return for random arguments. What a crate prints is often what it can parse.
pub fn printed_texts(
    table: &CallTable,
    functions: &[LawFunction],
    literals: &Literals,
    caller: &mut Caller,
) -> BTreeSet<String> {
    let mut generator = TermGenerator::new(table, literals, 0);
    let mut texts = BTreeSet::new();
    for printer in
        functions.iter().filter(|function| function.output.class == TypeClass::Text && function.text_input().is_none())
    {
        for _ in 0..CALLS_PER_PRINTER {
            let Some(arguments) = generator.arguments(printer.callable, None, 3) else { continue };
            let request = table.call(printer.callable, printer.pick(), arguments).request();
            if let Answer::Returned(debug_text) = caller.ask(&request, Arming::Off)
                && let Ok(literal) = syn::parse_str::<syn::LitStr>(&debug_text)
                && literal.value().len() <= LONGEST_SAMPLE
            {
                texts.insert(literal.value());
            }
        }
    }
    texts
}

/// Finds samples for each group of functions that take text, in about `time` in all.
pub fn find(
    table: &CallTable,
    functions: &[LawFunction],
    literals: &Literals,
    callers: &mut [Caller],
    time: Duration,
) -> Result<Samples> {
    let mut groups = BTreeMap::from([(None, Vec::new())]);
    for function in functions {
        if let Some(input) = function.text_input() {
            groups.entry(input.ty.parsed_as).or_default().push(function);
        }
    }
    let time_per_group = time.mul_f64(callers.len().min(groups.len()) as f64 / groups.len() as f64);
    let samples = in_parallel(callers, groups, |caller, (parsed_as, functions)| {
        caller.share_core();
        let finds = explore(table, &functions, literals, caller, time_per_group);
        let mut texts = if parsed_as.is_none() { ORDINARY_TEXTS.map(str::to_owned).into() } else { Vec::new() };
        let (refused, accepted): (Vec<Find>, Vec<Find>) = finds.into_iter().partition(|find| find.is_refused);
        add_covering_texts(table, literals, caller, &accepted, MOST_ACCEPTED_SAMPLES, &mut texts);
        add_covering_texts(table, literals, caller, &refused, MOST_REFUSED_SAMPLES, &mut texts);
        if texts.is_empty() {
            texts = ORDINARY_TEXTS.map(str::to_owned).into();
        }
        let name = match functions.first().filter(|_| parsed_as.is_some()) {
            Some(parser) => {
                format!("{}_text", parser.operation.owner.as_deref().map_or(parser.name.clone(), snake_case))
            }
            None => "text".to_owned(),
        };
        Ok((parsed_as, Arc::new(TextSamples { name, texts })))
    })?;
    Ok(samples.into_iter().collect())
}

/// A call that reached a new site.
struct Find {
    call: Arc<Term>,
    sites: Vec<usize>,
    /// The function returned `Err` or `None`.
    is_refused: bool,
}

/// The purpose of the search for samples: calls that reach new sites with short, plain texts.
struct SamplePurpose<'g, Seeds> {
    functions: &'g [&'g LawFunction<'g>],
    /// The calls to make before any random call.
    seeds: Seeds,
    calls_left: usize,
    deadline: Instant,
    finds: Vec<Find>,
}

fn explore(
    table: &CallTable,
    functions: &[&LawFunction],
    literals: &Literals,
    caller: &mut Caller,
    time: Duration,
) -> Vec<Find> {
    let seeds = functions.iter().filter(|function| function.inputs.len() == 1).flat_map(|function| {
        let argument = |text: &String| Term::leaf(function.inputs[0].ty.id, Head::Text(text.clone()));
        literals.texts.iter().map(move |text| unwrapping_call(table, function, vec![argument(text)]))
    });
    let deadline = Instant::now() + time;
    let mut purpose = SamplePurpose {
        functions,
        seeds: seeds.take(MOST_CALLS / 2),
        calls_left: MOST_CALLS,
        deadline,
        finds: Vec::new(),
    };
    Explorer::new(TermGenerator::new(table, literals, 1), caller, &mut Corpus::new(0)).explore(&mut purpose);
    purpose.finds
}

/// A call that picks the value inside any `Ok` or `Some`, so that a refusal shows as [`Answer::MissingPart`].
fn unwrapping_call(table: &CallTable, function: &LawFunction, arguments: Vec<Term>) -> Term {
    let pick = if table[function.callable].picked(Pick::Inner).is_some() { Pick::Inner } else { Pick::Whole };
    table.call(function.callable, pick, arguments)
}

/// Whether the function refused its input. `None` if it did anything else than accept or refuse, such as panic.
fn is_refusal(answer: &Answer) -> Option<bool> {
    match answer {
        Answer::Returned(_) => Some(false),
        Answer::MissingPart => Some(true),
        _ => None,
    }
}

fn texts_in(arguments: &[Term]) -> impl Iterator<Item = &String> {
    nodes_of(arguments).into_iter().filter_map(|node| if let Head::Text(text) = &node.head { Some(text) } else { None })
}

fn may_be_samples(arguments: &[Term]) -> bool {
    texts_in(arguments).all(|text| text.len() <= LONGEST_SAMPLE && is_plain(text))
}

impl<'a, Seeds: Iterator<Item = Term>> Purpose<'a> for SamplePurpose<'_, Seeds> {
    type Input = Term;

    fn next_input(&mut self, explorer: &mut Explorer<'a, '_, Term>) -> NextInput<Term> {
        let has_stalled = explorer.attempts_since_progress > STALLED_CALLS;
        if self.calls_left == 0 || has_stalled || Instant::now() >= self.deadline {
            return NextInput::Stop;
        }
        self.calls_left -= 1;
        let call = if let Some(seed) = self.seeds.next() {
            // Seeds that reach nothing new say nothing about the chances of the random calls.
            explorer.attempts_since_progress = 0;
            Some(seed)
        } else if explorer.generator.chance(80)
            && let Some(known) = explorer.known_input()
        {
            Some(explorer.varied(known, 1..3))
        } else {
            let generator = &mut explorer.generator;
            let Some(function) = generator.rng.choice(self.functions) else { return NextInput::Stop };
            generator
                .arguments(function.callable, None, 2)
                .map(|arguments| unwrapping_call(generator.table, function, arguments))
        };
        call.filter(|call| may_be_samples(&call.parts)).into()
    }

    fn observe(&mut self, _: &mut Explorer<'a, '_, Term>, run: &InputRun<Term>) -> Option<Observation> {
        Some(Observation { is_refused: is_refusal(&run.call.answer)?, behaviour: None })
    }

    fn follow_up(&mut self, _: &mut Explorer<'a, '_, Term>, run: &InputRun<Term>, novelty: Novelty) {
        if novelty.is_new() {
            let is_refused = run.call.answer == Answer::MissingPart;
            self.finds.push(Find { call: Arc::clone(&run.input), sites: run.call.sites.clone(), is_refused });
        }
    }
}

/// Adds about `most` texts to `samples`, from the finds that together reach the most sites.
fn add_covering_texts(
    table: &CallTable,
    literals: &Literals,
    caller: &mut Caller,
    finds: &[Find],
    most: usize,
    samples: &mut Vec<String>,
) {
    let enough = samples.len() + most;
    let mut cover = GreedyCover::new(finds.iter().map(|find| find.sites.iter().copied()));
    while samples.len() < enough
        && let Some(chosen) = cover.take_largest()
    {
        let find = &finds[chosen.index];
        let mut arguments = find.call.parts.clone();
        // A literal of the source already reads well, and is kept as it is.
        if !texts_in(&arguments).all(|text| literals.texts.contains(text)) {
            arguments = shrink_arguments(table, arguments, SHRINK_ATTEMPTS, |arguments| {
                if !may_be_samples(arguments) {
                    return false;
                }
                let call = Term { ty: find.call.ty, head: find.call.head.clone(), parts: arguments.to_vec() };
                let traced = caller.trace(&call.request());
                is_refusal(&traced.answer) == Some(find.is_refused)
                    && chosen.added.iter().all(|site| traced.sites.contains(site))
            });
        }
        for text in texts_in(&arguments) {
            if !samples.contains(text) {
                samples.push(text.clone());
            }
        }
    }
}

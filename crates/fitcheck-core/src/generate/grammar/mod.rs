//! Strings from a context-free grammar.

mod parse;

use std::rc::Rc;

use super::{Lengths, Ranged, from_fn};
use crate::choice::Role;
use crate::{Generator, Source};

/// Generates the strings of a grammar. Its first rule is the start.
///
/// A rule is `name = …`. Its right side may have the names of rules, texts in single or double quotes, and classes such as
/// `[a-z_]`. Those combine by standing in a row, and with `|`, `( )`, `?`, `*` and `+`. A `#` starts a comment.
///
/// ```
/// let sums = fitcheck::generate::grammar(
///     "sum  = term (('+' | '-') term)*
///      term = [1-9] [0-9]* | '(' sum ')'",
/// );
/// fitcheck::for_all(sums, |sum| sum.matches('(').count() == sum.matches(')').count());
/// ```
///
/// # Panics
///
/// If the grammar is not valid, or has a rule that never ends.
#[track_caller]
pub fn grammar(rules: &str) -> impl Generator<Value = String> + Clone + use<> {
    let grammar = match parse::rules(rules).and_then(Grammar::new) {
        Ok(grammar) => Rc::new(grammar),
        Err(error) => panic!("generate::grammar: {error}"),
    };
    from_fn(move |source: &mut Source| {
        let mut text = String::new();
        grammar.write_rule(0, source, &mut text);
        text
    })
}

struct Rule {
    name: String,
    body: Part,
}

enum Part {
    Text(String),
    /// One char from one of these ranges.
    Class(Vec<(char, char)>),
    /// `recurses` is set for a use of the same rule or an earlier one. Every cycle of rules has such a use.
    Rule {
        index: usize,
        recurses: bool,
    },
    Row(Vec<Part>),
    /// The first `shallow` options need the least recursion.
    Either {
        options: Vec<Part>,
        shallow: usize,
    },
    Repeated(Box<Part>, Lengths),
}

impl Part {
    /// Returns how deeply the part must recurse, given that figure for each rule. `None` stands for no end.
    fn depth(&self, of_rules: &[Option<u32>]) -> Option<u32> {
        match self {
            Self::Text(_) | Self::Class(_) | Self::Repeated(_, Lengths { min: 0, .. }) => Some(0),
            &Self::Rule { index, recurses } => Some(of_rules[index]? + u32::from(recurses)),
            Self::Row(parts) => parts.iter().try_fold(0, |deepest, part| Some(part.depth(of_rules)?.max(deepest))),
            Self::Either { options, .. } => options.iter().filter_map(|option| option.depth(of_rules)).min(),
            Self::Repeated(part, _) => part.depth(of_rules),
        }
    }

    /// Puts the options that recurse least first, so that the simplest choices always lead to an end.
    fn sort_options(&mut self, of_rules: &[Option<u32>]) {
        match self {
            Self::Text(_) | Self::Class(_) | Self::Rule { .. } => {}
            Self::Row(parts) => parts.iter_mut().for_each(|part| part.sort_options(of_rules)),
            Self::Either { options, shallow } => {
                options.iter_mut().for_each(|option| option.sort_options(of_rules));
                options.sort_by_key(|option| option.depth(of_rules));
                *shallow = options.partition_point(|option| option.depth(of_rules) == options[0].depth(of_rules));
            }
            Self::Repeated(part, _) => part.sort_options(of_rules),
        }
    }
}

struct Grammar(Vec<Rule>);

impl Grammar {
    fn new(mut rules: Vec<Rule>) -> Result<Self, String> {
        let mut depths = vec![None; rules.len()];
        loop {
            let next: Vec<Option<u32>> = rules.iter().map(|rule| rule.body.depth(&depths)).collect();
            if next == depths {
                break;
            }
            depths = next;
        }
        if let Some(endless) = depths.iter().rposition(Option::is_none) {
            return Err(format!("the rule `{}` never ends", rules[endless].name));
        }
        rules.iter_mut().for_each(|rule| rule.body.sort_options(&depths));
        Ok(Self(rules))
    }

    /// The rule gets a span, so that shrinking can put an inner use of a rule in place of an outer one.
    fn write_rule(&self, index: usize, source: &mut Source, text: &mut String) {
        let is_tracked = source.spans.are_tracked;
        if is_tracked {
            source.open_span(Role::Value("a rule of a grammar"));
        }
        self.write(&self.0[index].body, source, text);
        if is_tracked {
            source.close_span();
        }
    }

    fn write(&self, part: &Part, source: &mut Source, text: &mut String) {
        match part {
            Part::Text(literal) => *text += literal,
            Part::Class(ranges) => {
                let (min, max) = ranges[source.pick(ranges.len(), |source| source.random.rng.below(ranges.len()))];
                text.push(char::between(source, min, max));
            }
            &Part::Rule { index, recurses: false } => self.write_rule(index, source, text),
            &Part::Rule { index, recurses: true } => {
                let nesting = source.nest();
                self.write_rule(index, source, text);
                source.unnest(nesting);
            }
            Part::Row(parts) => parts.iter().for_each(|part| self.write(part, source, text)),
            Part::Either { options, shallow } => {
                let count = if source.size == 0 { *shallow } else { options.len() };
                let index = source.pick(options.len(), |source| source.random.rng.below(count));
                self.write(&options[index], source, text);
            }
            Part::Repeated(part, lengths) => source.repeat(*lengths, |source| self.write(part, source, text)),
        }
    }
}

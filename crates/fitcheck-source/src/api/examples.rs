//! Learns from a package's tests and doctests how its types are used: with which generic arguments, and built in which ways.

use std::collections::{BTreeMap, HashMap};

use super::fill::STD;
use super::items::{Items, TypeItem};
use super::{Access, Form, Operation, Space, Viewpoint};
use crate::mutate::{is_float, is_integer};
use crate::sources::Sources;
use crate::syntax::{Code, Kind, doctests};

/// The most ways to build one type that are taken over.
const MOST_CONSTRUCTORS: usize = 4;
/// A longer expression would make a test that nobody reads.
const MOST_TOKENS: usize = 40;
/// The names that mean the same in any module.
const EVERYWHERE: [&str; 12] =
    ["true", "false", "mut", "as", "Some", "None", "Ok", "Err", "bool", "char", "str", "Option"];

/// The code of a package's files and doctests.
pub struct Examples<'a> {
    files: Vec<&'a Code>,
    doctests: Vec<Code>,
    crate_name: &'a str,
}

impl<'a> Examples<'a> {
    pub fn of(sources: &'a Sources, subject: usize) -> Self {
        let target = &sources.crates[subject];
        let files = sources.files.iter().filter(|file| file.path.starts_with(&target.package_dir) && !file.is_private);
        let files: Vec<&Code> = files.map(|file| &file.code).collect();
        let doctests = files.iter().flat_map(|code| doctests::in_rust(code)).filter_map(|it| Code::new(it.code()).ok());
        Self { doctests: doctests.collect(), files, crate_name: &target.name }
    }

    /// Each place at which one of the crate's types is named, as the code and the index of the name.
    fn mentions<'i>(&self, items: &'i Items) -> Vec<(&Code, usize, &'i TypeItem)> {
        let types: HashMap<&str, &TypeItem> =
            items.types.iter().map(|item| (item.path[item.path.len() - 1].as_str(), item)).collect();
        let mut mentions = Vec::new();
        for code in self.files.iter().copied().chain(&self.doctests) {
            mentions.extend(code.idents(code.whole()).filter_map(|(at, word)| Some((code, at, *types.get(word)?))));
        }
        mentions
    }

    /// The commonest concrete arguments of each type that has a constant parameter, or a bound that is one of the crate's
    /// traits. Simple guesses do for the other types.
    pub fn generic_arguments(&self, items: &Items) -> HashMap<String, Vec<String>> {
        let mut counts: BTreeMap<(&str, Vec<String>), usize> = BTreeMap::new();
        for (code, at, item) in self.mentions(items) {
            let open = if code.word(at + 1) == ":" { at + 3 } else { at + 1 };
            if code.word(open) == "<"
                && is_hard_to_guess(item, items)
                && let Some((arguments, _)) = self.arguments_at(code, open, items)
            {
                let arguments = arguments.iter().map(|argument| argument.replace("$std", STD).replace('$', ""));
                *counts.entry((code.word(at), arguments.collect())).or_default() += 1;
            }
        }
        let mut by_count: Vec<_> = counts.into_iter().collect();
        by_count.sort_by_key(|&(_, count)| count);
        by_count.into_iter().map(|((name, arguments), _)| (name.to_owned(), arguments)).collect()
    }

    /// The generic arguments after the `<` at `open`, without lifetimes, and the index after their `>`.
    fn arguments_at(&self, code: &Code, open: usize, items: &Items) -> Option<(Vec<String>, usize)> {
        let (mut arguments, mut start, mut depth) = (Vec::new(), open + 1, 0);
        let mut at = open + 1;
        while at < open + MOST_TOKENS {
            match code.word(at) {
                "<" => depth += 1,
                ">" if depth > 0 => depth -= 1,
                end @ ("," | ">") if depth == 0 => {
                    if code.word(start) != "'" {
                        arguments.push(self.written_anywhere(code, start..at, items)?);
                    }
                    if end == ">" {
                        return Some((arguments, at + 1));
                    }
                    start = at + 1;
                }
                _ => {}
            }
            at = code.skip(at);
        }
        None
    }

    /// An operation for each of a few calls such as `Crc::<u8>::new(&CRC_8)`, which build a value from a constant. The
    /// search could not make up such an argument.
    pub fn constructors(&self, items: &Items) -> Vec<Operation> {
        let mut operations: Vec<Operation> = Vec::new();
        for (code, at, item) in self.mentions(items) {
            let owner = code.word(at);
            let after_type = match code.word(at + 3) {
                "<" => self.arguments_at(code, at + 3, items).map_or(at, |(_, end)| end),
                _ => at + 1,
            };
            let open = after_type + 3;
            let is_constant = |(_, word): (usize, &str)| word.len() > 2 && !word.contains(char::is_lowercase);
            if code.word(after_type) != ":"
                || code.word(open) != "("
                || !code.idents(code.group_span(open)).any(is_constant)
            {
                continue;
            }
            let Some(template) = self.written_anywhere(code, at..code.skip(open), items) else { continue };
            let call = template.replace("$std", STD).replace('$', "");
            let of_owner = operations.iter().filter(|operation| operation.owner.as_deref() == Some(owner));
            if of_owner.clone().count() < MOST_CONSTRUCTORS && of_owner.clone().all(|operation| operation.call != call)
            {
                let name = code.word(open - 1);
                let operation = Operation::new(name, &item.place, call, Form::Template(template), Access::Public);
                operations.push(Operation { owner: Some(owner.to_owned()), ..operation });
            }
        }
        operations
    }

    /// The tokens as a template that means the same in any module. `None` if they name a variable or a generic parameter.
    fn written_anywhere(&self, code: &Code, tokens: std::ops::Range<usize>, items: &Items) -> Option<String> {
        let mut text = String::new();
        for at in tokens.clone() {
            let word = code.word(at);
            if tokens.len() > MOST_TOKENS || word.contains(['$', '{']) {
                return None;
            }
            let continues_path = at > tokens.start && (code.qualifier(at).is_some() || code.word_before(at, 1) == ".");
            let is_kept = continues_path || is_integer(word) || is_float(word) || EVERYWHERE.contains(&word);
            text += &match word {
                _ if code.kind(at) != Some(Kind::Ident) || is_kept => word.to_owned(),
                "std" | "core" => "$std".to_owned(),
                "Vec" => "$std::vec::Vec".to_owned(),
                "String" => "$std::string::String".to_owned(),
                _ if word == "crate" || word == self.crate_name => "$crate".to_owned(),
                _ => format!("$crate::{}", path_from_root(word, items)?),
            };
            if matches!(word, "," | ";" | "mut" | "as") {
                text.push(' ');
            }
        }
        Some(text)
    }
}

/// The path of a type that the crate declares. A constant is taken to be in the crate's root, where a glob may have put it.
fn path_from_root(name: &str, items: &Items) -> Option<String> {
    match items.types.iter().find(|item| item.path.last().is_some_and(|last| last == name)) {
        Some(item) => items.names.path_to(&item.path, Space::Types, Viewpoint::Module(&[])),
        None => (name.len() > 2 && !name.contains(char::is_lowercase)).then(|| name.to_owned()),
    }
}

fn is_hard_to_guess(item: &TypeItem, items: &Items) -> bool {
    let bounds = super::fill::text(&item.generics) + " " + &super::fill::text(&item.generics.where_clause);
    let is_own_trait = |word: &str| items.names.resolve(&item.place.module, &[word.to_owned()], Space::Types).is_some();
    item.generics.const_params().count() > 0 || crate::syntax::words(&bounds).any(is_own_trait)
}

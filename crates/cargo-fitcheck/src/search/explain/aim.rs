//! Which operations may lead to a mutant, and what to try on them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use fitcheck_source::api::{Access, Api, Form, Operation};
use fitcheck_source::mutate::{Catalog, MutantIndex, Scope, ScopeIndex};
use fitcheck_source::syntax::Span;
use fitcheck_source::weave::{Site, block_site};

use crate::search::calling::{EntryIndex, Literals, Menu, Subject};

/// Each takes the compiler a few milliseconds.
const OPERATIONS_PER_MUTANT: usize = 4;
const LEAST_OPERATIONS: usize = 120;

/// For the mutants of one function or constant.
pub struct Aim {
    /// The module of its file, where a witness will stand.
    pub module: Vec<String>,
    /// An index into the API's functions.
    pub function: Option<usize>,
    /// The nearest first.
    pub roots: Vec<EntryIndex>,
    pub literals: Literals,
    /// Reached whenever the function is.
    pub entrance: Option<Site>,
    /// What keeps its own function from being called.
    pub obstacle: Option<String>,
}

pub struct Aims {
    aims: HashMap<ScopeIndex, Aim>,
    pub lines: HashMap<MutantIndex, Literals>,
    /// Those of the whole package.
    pub literals: Literals,
}

fn own_name<'a>(api: &'a Api, scope: &'a Scope) -> &'a str {
    let outer = api.function_at(scope.file, scope.span).map(|index| api.functions[index].name.as_str());
    outer.unwrap_or_else(|| scope.name.rsplit("::").next().unwrap_or_default().trim_end_matches('!'))
}

/// A derived `impl` has no body to mention anything, so it leads where its type's fields do.
fn distance(distances: &HashMap<&str, usize>, operation: &Operation) -> Option<usize> {
    let by_name = *distances.get(operation.name.as_str())?;
    match (operation.function, &operation.from_trait) {
        (Some(_), _) => Some(by_name),
        (None, Some(_)) => distances.get(operation.owner.as_deref()?).map(|by_type| by_name.max(*by_type)),
        (None, None) => None,
    }
}

/// The nearest operations, and then those that make or show values, as indexes into the API.
pub fn operations_for(api: &Api, catalog: &Catalog, mutants: &[MutantIndex]) -> Vec<usize> {
    let scopes: BTreeSet<ScopeIndex> = mutants.iter().map(|&mutant| catalog[mutant].scope).collect();
    let distances = api.graph.leading_to(scopes.iter().map(|&scope| own_name(api, &catalog[scope])));
    let holders: BTreeSet<_> =
        scopes.iter().map(|&scope| api.function_at(catalog[scope].file, catalog[scope].span)).collect();
    let most = LEAST_OPERATIONS.max(OPERATIONS_PER_MUTANT * scopes.len());
    let is_holder = |operation: &Operation| operation.function.is_some() && holders.contains(&operation.function);
    let near = api.operations.iter().enumerate().filter(|(_, it)| it.access == Access::Public || is_holder(it));
    let near = near.filter_map(|(id, it)| Some((!is_holder(it), distance(&distances, it)?, id)));
    let mut chosen: BTreeSet<usize> = near.collect::<BTreeSet<_>>().into_iter().take(most).map(|(.., id)| id).collect();

    let private_owners: BTreeSet<_> =
        api.operations.iter().filter(|it| is_holder(it)).flat_map(|it| &it.owner).collect();
    let is_wanted =
        |it: &Operation| it.access > Access::Module || it.owner.as_ref().is_some_and(|it| private_owners.contains(it));
    let rank = |it: &Operation| match (&it.form, it.from_trait.as_deref()) {
        (Form::Build { .. } | Form::Associated { .. }, _)
        | (_, Some("FromStr" | "Default" | "From" | "FromIterator")) => Some(0),
        (Form::Field, _) | (_, Some("Display")) => Some(1),
        (Form::Method { .. } | Form::Function(_), None) | (Form::Method { via: Some(_) }, _) => Some(2),
        _ => None,
    };
    let helpers = api.operations.iter().enumerate().filter(|(id, it)| is_wanted(it) && !chosen.contains(id));
    let helpers: BTreeSet<_> = helpers.filter_map(|(id, it)| Some((rank(it)?, id))).collect();
    chosen.extend(helpers.into_iter().take(2 * most).map(|(_, id)| id));
    chosen.into_iter().collect()
}

impl Aims {
    /// `rejected` has the compiler's words on operations, by their indexes in the API.
    pub fn new(
        subject: &Subject,
        catalog: &Catalog,
        menu: &Menu,
        mutants: &[MutantIndex],
        rejected: BTreeMap<usize, &str>,
    ) -> Self {
        let (api, sources) = (subject.api, subject.sources);
        let entrances: HashMap<ScopeIndex, Site> =
            catalog.each_block().rev().map(|(index, block)| (block.scope, block_site(catalog, index))).collect();
        let obstacle = |function: usize| {
            let is_it = |operation: &Operation| operation.function == Some(function);
            let error = rejected.iter().find(|(id, _)| is_it(&api.operations[**id]));
            let error = error.map(|(_, error)| format!("a call does not compile: {error}"));
            let unmakeable = menu.entries.iter().filter(|it| is_it(it.operation)).find_map(|it| menu.unmakeable(it));
            let unmakeable = unmakeable.map(|ty| format!("no `{ty}` can be made"));
            api.functions[function].obstacle.map(str::to_owned).or(error).or(unmakeable)
        };
        let aim = |index: ScopeIndex| {
            let (scope, file) = (&catalog[index], &sources[catalog[index].file]);
            let function = api.function_at(scope.file, scope.span);
            let distances = api.graph.leading_to([own_name(api, scope)]);
            let is_other = |operation: &Operation| function.is_none() || operation.function != function;
            let callable = menu.each().filter(|(_, entry)| entry.depth.is_some());
            let roots =
                callable.filter_map(|(at, it)| Some((is_other(it.operation), distance(&distances, it.operation)?, at)));
            Aim {
                module: file.home.clone().unwrap_or_default().1,
                function,
                roots: roots.collect::<BTreeSet<_>>().into_iter().map(|(.., entry)| entry).collect(),
                literals: Literals::of([(&file.code, scope.span)]),
                entrance: entrances.get(&index).copied(),
                obstacle: function.and_then(obstacle),
            }
        };
        let line = |&mutant: &MutantIndex| {
            let (code, span) = (&sources[catalog[mutant].file].code, catalog[mutant].span());
            let start = code.text()[..span.start].rfind('\n').unwrap_or_default();
            let end = code.text()[span.end..].find('\n').map_or(span.end, |length| span.end + length);
            (mutant, Literals::of([(code, Span::new(start, end))]))
        };
        let scopes: BTreeSet<ScopeIndex> = mutants.iter().map(|&mutant| catalog[mutant].scope).collect();
        Self {
            lines: mutants.iter().map(line).collect(),
            aims: scopes.into_iter().map(|scope| (scope, aim(scope))).collect(),
            literals: subject.literals(),
        }
    }

    pub fn of(&self, scope: ScopeIndex) -> &Aim {
        &self.aims[&scope]
    }
}

//! Works out which operations may lead to a mutant, and which literals are worth trying on them.

use std::collections::{BTreeSet, HashMap};

use fitcheck_source::api::{Access, Api, Form, Operation};
use fitcheck_source::mutate::{Catalog, Mutant, MutantIndex, Scope, ScopeIndex};
use fitcheck_source::syntax::Span;
use fitcheck_source::weave::Site;

use crate::search::calling::{CallProgram, CallTable, CallableIndex, ItemRole, Literals, Subject};

/// The call program gets this many operations for each function with a mutant, but at least the second number.
/// There is a limit because each operation takes the compiler a few milliseconds.
const OPERATIONS_PER_SCOPE: usize = 4;
const LEAST_OPERATIONS: usize = 120;

/// What the search needs to know about one function or constant that has mutants.
pub struct SearchHints {
    /// The module of the mutants' file, where a witness will stand.
    pub module: Vec<String>,
    /// The operations that may lead to the mutants. The nearest in the call graph comes first.
    pub roots: Vec<CallableIndex>,
    /// The literals in the function or constant.
    pub literals: Literals,
    /// A site that every call of the function reaches.
    pub entry_site: Option<Site>,
    /// The reason why the function cannot be called directly, if there is one.
    pub obstacle: Option<String>,
}

/// The hints for all the mutants of one search.
pub struct HintTable {
    pub by_scope: HashMap<ScopeIndex, SearchHints>,
    /// For each mutant, the literals on its line.
    pub line_literals: HashMap<MutantIndex, Literals>,
    pub package_literals: Literals,
}

impl HintTable {
    pub fn new(
        subject: &Subject,
        catalog: &Catalog,
        table: &CallTable,
        mutants: &BTreeSet<MutantIndex>,
        program: &CallProgram,
    ) -> Self {
        // The blocks are taken in reverse, so that each scope ends up with its first block.
        let entry_sites: HashMap<ScopeIndex, Site> =
            catalog.each_block().rev().map(|(index, block)| (block.scope, program.woven.sites.block(index))).collect();
        let hints = |index: ScopeIndex| {
            let scope = &catalog[index];
            let file = &subject.sources[scope.file];
            let function = subject.api.function_at(scope.file, scope.span);
            SearchHints {
                module: file.home.clone().unwrap_or_default().1,
                roots: roots(table, scope, function),
                literals: Literals::of([(&file.code, scope.span)]),
                entry_site: entry_sites.get(&index).copied(),
                obstacle: function.and_then(|function| obstacle(table, program, function)),
            }
        };
        Self {
            by_scope: scopes_of(catalog, mutants).into_iter().map(|scope| (scope, hints(scope))).collect(),
            line_literals: mutants.iter().map(|&mutant| (mutant, line_literals(subject, &catalog[mutant]))).collect(),
            package_literals: subject.literals(),
        }
    }
}

fn scopes_of(catalog: &Catalog, mutants: &BTreeSet<MutantIndex>) -> BTreeSet<ScopeIndex> {
    mutants.iter().map(|&mutant| catalog[mutant].scope).collect()
}

/// The callable operations that may lead to the scope: its own function first, and then by distance.
fn roots(table: &CallTable, scope: &Scope, function: Option<usize>) -> Vec<CallableIndex> {
    let distances = table.api.graph.leading_to([name_in_graph(table.api, scope)]);
    let mut ranked = BTreeSet::new();
    for (index, callable) in table.iter().filter(|(_, callable)| callable.depth.is_some()) {
        if let Some(distance) = distance(&distances, callable.operation) {
            let is_own_function = function.is_some() && callable.operation.function == function;
            ranked.insert((!is_own_function, distance, index));
        }
    }
    ranked.into_iter().map(|(.., index)| index).collect()
}

/// The reason why the function with this index in the API cannot be called.
fn obstacle(table: &CallTable, program: &CallProgram, function: usize) -> Option<String> {
    if let Some(obstacle) = table.api.functions[function].obstacle {
        return Some(obstacle.to_owned());
    }
    let calls_function = |operation: &Operation| operation.function == Some(function);
    for (role, error) in &program.rejected {
        if let ItemRole::Operation(index) = *role
            && calls_function(&table.api.operations[index])
        {
            return Some(format!("a call does not compile: {error}"));
        }
    }
    let mut callables = table.callables.iter().filter(|callable| calls_function(callable.operation));
    callables.find_map(|callable| table.unmakeable_type(callable)).map(|ty| format!("no `{ty}` can be made"))
}

fn line_literals(subject: &Subject, mutant: &Mutant) -> Literals {
    let code = &subject.sources[mutant.file].code;
    let span = mutant.span();
    let start = code.text()[..span.start].rfind('\n').unwrap_or_default();
    let end = code.text()[span.end..].find('\n').map_or(span.end, |length| span.end + length);
    Literals::of([(code, Span::new(start, end))])
}

/// The name under which the call graph knows a scope. A nested function counts as the function around it.
fn name_in_graph<'a>(api: &'a Api, scope: &'a Scope) -> &'a str {
    let outer = api.function_at(scope.file, scope.span).map(|index| api.functions[index].name.as_str());
    outer.unwrap_or_else(|| scope.name.rsplit("::").next().unwrap_or_default().trim_end_matches('!'))
}

/// How many steps of the call graph lie between an operation and the mutants. `None` if it does not lead to them.
fn distance(distances: &HashMap<&str, usize>, operation: &Operation) -> Option<usize> {
    let by_name = *distances.get(operation.name.as_str())?;
    match (operation.function, &operation.from_trait) {
        (Some(_), _) => Some(by_name),
        // A derived `impl` has no body in the source. It leads to the mutants if the fields of its type do.
        (None, Some(_)) => distances.get(operation.owner.as_deref()?).map(|by_type| by_name.max(*by_type)),
        (None, None) => None,
    }
}

/// Chooses the operations for the call program, as indexes into the API.
///
/// They are the operations that are nearest to the mutants, and helpers that make or show values of the crate's types.
pub fn operations_for(api: &Api, catalog: &Catalog, mutants: &BTreeSet<MutantIndex>) -> BTreeSet<usize> {
    let scopes: Vec<&Scope> = scopes_of(catalog, mutants).into_iter().map(|scope| &catalog[scope]).collect();
    let most = LEAST_OPERATIONS.max(OPERATIONS_PER_SCOPE * scopes.len());
    let distances = api.graph.leading_to(scopes.iter().map(|scope| name_in_graph(api, scope)));
    let mutated_functions: BTreeSet<usize> =
        scopes.iter().filter_map(|scope| api.function_at(scope.file, scope.span)).collect();
    let is_mutated =
        |operation: &Operation| operation.function.is_some_and(|function| mutated_functions.contains(&function));

    let mut nearest = BTreeSet::new();
    for (index, operation) in api.operations.iter().enumerate() {
        if (operation.access == Access::Public || is_mutated(operation))
            && let Some(distance) = distance(&distances, operation)
        {
            nearest.insert((!is_mutated(operation), distance, index));
        }
    }
    let mut chosen: BTreeSet<usize> = nearest.into_iter().take(most).map(|(.., index)| index).collect();

    // A private helper is of use only if it belongs to a type whose methods are mutated.
    let mutated_types: BTreeSet<&String> = api
        .operations
        .iter()
        .filter(|operation| is_mutated(operation))
        .flat_map(|operation| &operation.owner)
        .collect();
    let mut helpers = BTreeSet::new();
    for (index, operation) in api.operations.iter().enumerate().filter(|(index, _)| !chosen.contains(index)) {
        let is_of_mutated_type = operation.owner.as_ref().is_some_and(|owner| mutated_types.contains(owner));
        if (operation.access > Access::Module || is_of_mutated_type)
            && let Some(purpose) = HelperPurpose::of(operation)
        {
            helpers.insert((purpose, index));
        }
    }
    chosen.extend(helpers.into_iter().take(2 * most).map(|(_, index)| index));
    chosen
}

/// What an operation that does not lead to a mutant can do for the search. The most useful purpose comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum HelperPurpose {
    MakesValue,
    ShowsValue,
    Other,
}

impl HelperPurpose {
    fn of(operation: &Operation) -> Option<Self> {
        match (&operation.form, operation.from_trait.as_deref()) {
            (Form::Build { .. } | Form::Associated { .. }, _)
            | (_, Some("FromStr" | "Default" | "From" | "FromIterator")) => Some(Self::MakesValue),
            _ if operation.is_assignment() => Some(Self::MakesValue),
            (Form::Field, _) | (_, Some("Display")) => Some(Self::ShowsValue),
            (Form::Method { .. } | Form::Function(_), None) | (Form::Method { via: Some(_) }, _) => Some(Self::Other),
            _ => None,
        }
    }
}

//! Finds the inputs of a witness, of a proof, or of a search that found neither.
//!
//! A proof holds for all arguments, so no run can show which functions matter to it. The functions are found by name:
//! they are all those that the mutated code, or the witness, may lead to.

use std::collections::HashMap;

use fitcheck_judge::Explanation;
use fitcheck_source::api::Graph;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::outline::BodyIndex;
use fitcheck_source::syntax::words;

use super::{Input, Survey};

pub struct ExplanationInputs<'a> {
    survey: &'a Survey<'a>,
    graph: Graph,
    bodies_by_name: HashMap<&'a str, Vec<BodyIndex>>,
    /// The names in code that any call may lead to, such as the methods that a macro defines.
    always_reached: Vec<&'a str>,
}

impl<'a> ExplanationInputs<'a> {
    pub fn new(survey: &'a Survey<'a>) -> Self {
        let (sources, outline) = (&survey.discovery.sources, &survey.discovery.catalog.outline);
        let mut graph = Graph::default();
        let mut always_reached = Vec::new();
        for ((_, file), parts) in sources.iter().zip(&outline.files) {
            graph.learn(&file.code);
            always_reached.extend(parts.opaque_items.iter().flat_map(|&item| words(&file.code.text()[item])));
        }
        always_reached.sort_unstable();
        always_reached.dedup();
        let mut bodies_by_name: HashMap<&str, Vec<BodyIndex>> = HashMap::new();
        for (index, body) in outline.each_body().filter(|(_, body)| !body.is_test) {
            bodies_by_name.entry(&body.name).or_default().push(index);
            for (_, owner) in body.trait_header.iter().flat_map(|&header| sources[body.file].code.idents(header)) {
                graph.note_use(owner, &body.name);
            }
        }
        Self { survey, graph, bodies_by_name, always_reached }
    }

    pub fn of(&self, mutant: MutantIndex, explanation: &Explanation) -> Vec<Input> {
        let (sources, catalog) = (&self.survey.discovery.sources, &self.survey.discovery.catalog);
        let scope = &catalog[catalog[mutant].scope];
        let file = &sources[scope.file];
        let witness = if let Explanation::Witness(witness) = explanation { witness.test.as_str() } else { "" };
        let named = [&scope.name, &file.code.text()[scope.span], witness].into_iter().flat_map(words);
        let reached = self.graph.used_by(named.chain(self.always_reached.iter().copied()));
        let own_body = catalog.outline.body_at(scope.file, scope.span);
        let bodies = reached.iter().filter_map(|name| self.bodies_by_name.get(name)).flatten().copied().chain(own_body);
        // The search compiles the crate as for its unit tests, so the items under `#[cfg(test)]` count too.
        let targets = sources.targets.iter().filter(|target| target.files.iter().any(|it| it.path == file.path));
        let crates = targets.map(|target| Input::Crate(target.root.clone()));
        bodies.flat_map(|body| self.survey.inputs_of_body(body)).chain(crates).collect()
    }
}

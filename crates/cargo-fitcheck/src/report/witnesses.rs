//! Chooses a few witness tests that together kill every mutant that has a witness, and writes them as a patch.

use std::collections::{BTreeMap, HashMap};

use camino::Utf8Path;
use fitcheck_matrix::Matrix;

use super::{Report, Witness, patch};

/// The witness tests to add to the project. One witness often kills several mutants, so not all are needed.
pub struct WitnessPatch<'a> {
    /// The tests to append to each file.
    pub tests: BTreeMap<&'a Utf8Path, Vec<&'a Witness>>,
    /// How many mutants have a witness. The tests kill all of them.
    pub mutants: usize,
}

struct WitnessedMutant<'a> {
    path: &'a Utf8Path,
    id: &'a str,
    witness: &'a Witness,
}

impl<'a> WitnessPatch<'a> {
    /// Chooses the tests, so that their source is short in total.
    pub fn of(report: &'a Report) -> Self {
        let mut witnessed = Vec::new();
        for (path, file) in &report.files {
            for mutant in &file.mutants {
                if let Some(witness) = &mutant.witness {
                    witnessed.push(WitnessedMutant { path, id: &mutant.id, witness });
                }
            }
        }
        // In the matrix, a witness is known by its index in `witnessed`.
        let mut killers_by_id: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, mutant) in witnessed.iter().enumerate() {
            for id in &mutant.witness.kills {
                killers_by_id.entry(id).or_default().push(index);
            }
        }
        let killers = witnessed.iter().map(|mutant| killers_by_id.remove(mutant.id).unwrap_or_default());
        let lengths: Vec<f64> = witnessed.iter().map(|mutant| mutant.witness.test.len() as f64).collect();
        let mut tests: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for index in Matrix::new(witnessed.len(), killers).cheap_set(&lengths) {
            tests.entry(witnessed[index].path).or_default().push(witnessed[index].witness);
        }
        Self { tests, mutants: witnessed.len() }
    }

    /// The patch that appends the tests to the files, as `report` holds them.
    pub fn patch(&self, report: &Report) -> String {
        let mut text = String::new();
        for (&path, witnesses) in &self.tests {
            let source = &report.files[path].source;
            text += &patch(path, source, &(source.clone() + &text_to_append(source, witnesses)));
        }
        text
    }
}

/// The tests as a text to append to a file's source, with the file's own line endings.
pub fn text_to_append(source: &str, witnesses: &[&Witness]) -> String {
    let mut added = if source.ends_with('\n') { String::new() } else { "\n".to_owned() };
    for Witness { name, test, .. } in witnesses {
        // Each shard names its tests without seeing the other shards, so two tests may have the same name.
        let mut names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
        let free_name = names.find(|name| !added.contains(&format!("fn {name}("))).unwrap_or_default();
        added += &format!("\n{}", test.replacen(&format!("fn {name}("), &format!("fn {free_name}("), 1));
    }
    if source.contains("\r\n") {
        added = added.replace('\n', "\r\n");
    }
    added
}

//! A few witness tests that kill all the mutants that have one, as a patch.

use std::collections::{BTreeMap, HashMap};

use camino::Utf8Path;
use fitcheck_matrix::Matrix;

use super::{Report, Witness, patch};

pub struct Pinning<'a> {
    /// Each file with the tests to append.
    pub tests: BTreeMap<&'a Utf8Path, Vec<&'a Witness>>,
    pub mutants: usize,
}

impl<'a> Pinning<'a> {
    pub fn of(report: &'a Report) -> Self {
        let witnessed = report.files.iter().flat_map(|(path, file)| {
            file.mutants
                .iter()
                .filter_map(move |mutant| Some((path.as_path(), mutant.id.as_str(), mutant.witness.as_ref()?)))
        });
        let witnessed: Vec<(&Utf8Path, &str, &Witness)> = witnessed.collect();
        let mut killers: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, (.., witness)) in witnessed.iter().enumerate() {
            witness.kills.iter().for_each(|id| killers.entry(id).or_default().push(index));
        }
        let rows = witnessed.iter().map(|(_, id, _)| killers.remove(id).unwrap_or_default());
        let lengths: Vec<f64> = witnessed.iter().map(|(.., witness)| witness.test.len() as f64).collect();
        let mut tests: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (path, _, witness) in
            Matrix::new(witnessed.len(), rows).cheap_set(&lengths).into_iter().map(|at| witnessed[at])
        {
            tests.entry(path).or_default().push(witness);
        }
        Self { tests, mutants: witnessed.len() }
    }

    pub fn patch(&self, report: &Report) -> String {
        let of_file = |(&path, witnesses): (&&Utf8Path, &Vec<&Witness>)| {
            let source = &report.files[path].source;
            let mut added = if source.ends_with('\n') { String::new() } else { "\n".to_owned() };
            for Witness { name, test, .. } in witnesses {
                // Shards name their tests apart.
                let mut names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
                let free = names.find(|name| !added.contains(&format!("fn {name}("))).unwrap_or_default();
                added += &format!("\n{}", test.replacen(&format!("fn {name}("), &format!("fn {free}("), 1));
            }
            let added = if source.contains("\r\n") { added.replace('\n', "\r\n") } else { added };
            patch(path, source, &format!("{source}{added}"))
        };
        self.tests.iter().map(of_file).collect()
    }
}

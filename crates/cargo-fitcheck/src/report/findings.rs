//! Groups the undetected mutants into findings, and ranks those. A finding is one thing for the user to do.

use std::collections::{BTreeMap, HashMap, HashSet};

use camino::Utf8Path;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Edit, File, Mutant, Report, VerdictKind, Witness, fewest_witnesses};
use crate::text::count;

/// The terminal, the page and the Markdown summary lead with this many findings.
pub const LEADING_FINDINGS: usize = 10;
/// A mutant that behaved like the original on this many inputs is likely to be equivalent.
const TELLING_INPUTS: u64 = 20;
/// Methods of common traits that only describe a value, and that few maintainers test.
const MINOR_METHODS: [&str; 7] = ["fmt", "description", "source", "cause", "expecting", "size_hint", "hash"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FindingKind {
    /// No test enters the function.
    UnreachedFunction,
    /// Tests enter the function, but pass whatever it returns.
    UncheckedFunction,
    /// One witness kills all the mutants.
    MissingTest,
    /// The mutants are on one line, and have no witness.
    Unexplained,
}

pub struct Finding<'a> {
    pub kind: FindingKind,
    pub path: &'a Utf8Path,
    pub file: &'a File,
    /// At least one, with the most telling first.
    pub mutants: Vec<&'a Mutant>,
}

/// The findings, with those that matter most first. Each undetected mutant outside the baseline is in exactly one.
pub fn findings(report: &Report) -> Vec<Finding<'_>> {
    let findings = report.files.iter().flat_map(|(path, file)| findings_in(path, file));
    let mut findings: Vec<(f64, Finding)> = findings.map(|finding| (finding.importance(), finding)).collect();
    findings.sort_by(|a, b| b.0.total_cmp(&a.0));
    // Each further finding in functions of one name, or with one test, counts for less, so that the first ones show different things.
    let mut earlier: HashMap<&str, i32> = HashMap::new();
    let (mut ranked, mut tests) = (Vec::new(), HashSet::new());
    for (importance, finding) in findings {
        let repeats = earlier.entry(last_name(finding.lead())).or_default();
        let has_earlier_test = finding.lead().witness.as_ref().is_some_and(|it| !tests.insert(it.identity()));
        let halvings = *repeats + if has_earlier_test { 3 } else { 0 };
        ranked.push((finding.lead().weakened.is_some(), importance * 0.5f64.powi(halvings), finding));
        *repeats += 1;
    }
    ranked.sort_by(|a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    ranked.into_iter().map(|(.., finding)| finding).collect()
}

fn findings_in<'a>(path: &'a Utf8Path, file: &'a File) -> Vec<Finding<'a>> {
    let mut groups: Vec<(FindingKind, Vec<&Mutant>)> = Vec::new();
    let mut by_function: BTreeMap<&str, Vec<&Mutant>> = BTreeMap::new();
    for mutant in file.mutants.iter().filter(|mutant| mutant.verdict().is_scored()) {
        by_function.entry(&mutant.function).or_default().push(mutant);
    }
    let mut left: Vec<&Mutant> = Vec::new();
    for scored in by_function.into_values() {
        let undetected = scored.iter().copied().filter(|mutant| mutant.needs_attention());
        match kind_of_function(&scored) {
            Some(kind) => groups.push((kind, undetected.collect())),
            None => left.extend(undetected),
        }
    }

    // The witness that kills the most goes first, and takes the mutants that no earlier one has taken.
    let mut witnessed: Vec<(&Mutant, &Witness)> =
        left.iter().filter_map(|&it| Some((it, it.witness.as_ref()?))).collect();
    witnessed.sort_by_key(|(_, witness)| std::cmp::Reverse(witness.kills.len()));
    let mut by_id: HashMap<&str, &Mutant> = left.iter().map(|&mutant| (mutant.id.as_str(), mutant)).collect();
    for (mutant, witness) in witnessed {
        if by_id.remove(mutant.id.as_str()).is_some() {
            let others = witness.kills.iter().filter_map(|id| by_id.remove(id.as_str()));
            groups.push((FindingKind::MissingTest, std::iter::once(mutant).chain(others).collect()));
        }
    }
    left.retain(|mutant| by_id.contains_key(mutant.id.as_str()));
    let lines = left.chunk_by(|a, b| a.location.start.line == b.location.start.line);
    groups.extend(lines.map(|mutants| (FindingKind::Unexplained, mutants.to_vec())));

    groups.retain(|(_, mutants)| !mutants.is_empty());
    for (_, mutants) in groups.iter_mut().filter(|(kind, _)| *kind != FindingKind::MissingTest) {
        mutants.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    }
    groups.sort_by_key(|(_, mutants)| mutants[0].location.start.line);
    groups.into_iter().map(|(kind, mutants)| Finding { kind, path, file, mutants }).collect()
}

/// The kind of finding that a whole function is, given its scored mutants.
fn kind_of_function(scored: &[&Mutant]) -> Option<FindingKind> {
    let replaces_body = |mutant: &&&Mutant| mutant.mutator_name.starts_with("body");
    let verdicts: Vec<VerdictKind> = scored.iter().filter(replaces_body).map(|mutant| mutant.verdict()).collect();
    let all_are = |verdict| !verdicts.is_empty() && verdicts.iter().all(|&other| other == verdict);
    let is_all_uncovered = scored.iter().all(|mutant| mutant.verdict() == VerdictKind::Uncovered);
    // Without a replaced body, only a filter's remains may be known of the function.
    if is_all_uncovered && (all_are(VerdictKind::Uncovered) || scored.len() > 2) {
        Some(FindingKind::UnreachedFunction)
    } else {
        all_are(VerdictKind::Survived).then_some(FindingKind::UncheckedFunction)
    }
}

/// Whether the search for a witness tried many inputs, and the mutant behaved like the original on all of them.
pub(super) fn seems_equivalent(mutant: &Mutant) -> bool {
    mutant.no_witness.as_ref().is_some_and(|search| search.inputs >= TELLING_INPUTS)
}

fn last_name(mutant: &Mutant) -> &str {
    mutant.function.rsplit("::").next().unwrap_or_default()
}

/// How likely a maintainer is to want a test for this mutant, as a factor on that for a plain survivor.
fn weight(mutant: &Mutant) -> f64 {
    let code = mutant.witness.as_ref().map(Witness::code);
    let has_in_test = |text: &str| code.as_ref().is_some_and(|code| code.contains(text));
    let factors = [
        (mutant.weakened.is_some(), 10.0),
        // A witness proves that the mutant changes what the code does.
        (code.is_some(), 3.0),
        (has_in_test("\"{:?}\"") || has_in_test("#[allow("), 0.3),
        // The change may not show to any user of the crate.
        (mutant.witness.as_ref().is_some_and(|witness| witness.uses_private), 0.3),
        // One line closes the gap.
        (mutant.witness.as_ref().is_some_and(Witness::is_assertion), 1.3),
        (code.as_ref().is_some_and(|code| code.len() > 400), 0.5),
        (mutant.verdict() == VerdictKind::Uncovered, 0.7),
        (seems_equivalent(mutant), 0.1),
        (matches!(mutant.mutator_name.as_str(), "string" | "body-panic"), 0.4),
        (matches!(mutant.mutator_name.as_str(), "char" | "integer" | "pattern-bound"), 0.6),
        (MINOR_METHODS.contains(&last_name(mutant)), 0.3),
    ];
    factors.into_iter().filter_map(|(applies, factor)| applies.then_some(factor)).product()
}

impl<'a> Finding<'a> {
    /// The mutant that stands for the finding. Its id is the finding's id.
    pub fn lead(&self) -> &'a Mutant {
        self.mutants[0]
    }

    /// Ten mutants matter more than one, but not ten times as much.
    fn importance(&self) -> f64 {
        let weights = self.mutants.iter().map(|mutant| weight(mutant));
        let (greatest, total) = (weights.clone().fold(0.0, f64::max), weights.sum::<f64>());
        let is_unchecked = self.kind == FindingKind::UncheckedFunction;
        greatest * (1.0 + (total / greatest).ln() / 2.0) * if is_unchecked { 1.5 } else { 1.0 }
    }

    /// What is wrong, as a clause that follows the function's name. It holds none of the user's text.
    pub fn headline(&self) -> String {
        let mutants = count(self.mutants.len(), "mutant");
        match self.kind {
            FindingKind::UnreachedFunction => format!("no test reaches it ({mutants})"),
            FindingKind::UncheckedFunction => format!("its body can be replaced, and the tests still pass ({mutants})"),
            FindingKind::MissingTest if self.lead().witness.as_ref().is_some_and(Witness::is_assertion) => {
                format!("one more assertion would kill {mutants}")
            }
            FindingKind::MissingTest => format!("one more test would kill {mutants}"),
            FindingKind::Unexplained if self.mutants.iter().all(|mutant| seems_equivalent(mutant)) => {
                format!("{mutants} undetected, with no difference found")
            }
            FindingKind::Unexplained => format!("{mutants} undetected"),
        }
    }

    /// The most telling sentence about the leading mutant.
    pub fn why(&self) -> Option<String> {
        let mutant = self.lead();
        let effect = mutant.witness.as_ref().map(|witness| witness.effect.clone());
        mutant.weakening().or(effect).or(mutant.diagnosis.as_ref().map(|diagnosis| diagnosis.text.clone()))
    }

    /// The tests that kill those of the mutants that have a witness. The leading mutant's comes first.
    pub fn witnesses(&self) -> Vec<&'a Witness> {
        let first = self.lead().witness.as_ref();
        let killed: HashSet<&String> = first.iter().flat_map(|witness| &witness.kills).collect();
        let others =
            self.mutants.iter().filter(|mutant| !killed.contains(&mutant.id)).map(|&mutant| (self.path, mutant));
        first.into_iter().chain(fewest_witnesses(others).into_iter().map(|(_, witness)| witness)).collect()
    }

    /// The form for tools. `docs/findings.md` describes it. An edit that no longer fits its file is left out.
    pub fn json(&self, still_fits: impl Fn(&Edit) -> bool) -> Value {
        let lead = self.lead();
        let test = |witness: &Witness| match witness.edits.first() {
            Some(edit) => json!({"file": edit.file, "location": edit.location, "replacement": edit.replacement}),
            None => json!({"file": self.path, "append": witness.test}),
        };
        json!({
            "id": lead.id,
            "kind": self.kind,
            "file": self.path,
            "line": lead.location.start.line,
            "function": lead.function,
            "headline": self.headline(),
            "edit": lead.description,
            "why": self.why(),
            "mutants": self.mutants.iter().map(|mutant| &mutant.id).collect::<Vec<_>>(),
            "tests": self.witnesses().into_iter().filter(|it| it.edits.iter().all(&still_fits)).map(test).collect::<Vec<_>>(),
        })
    }
}

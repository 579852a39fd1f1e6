//! What an analysis found, as values and as text.

use std::fmt;

use fitcheck_matrix::Matrix;

use crate::run::count;

const SHOWN: usize = 5;
const SHOWN_SETS: usize = 10;
const SHOWN_IMPLICATIONS: usize = 20;
const MOST_SETS: usize = 1000;

/// What [`Spec::analyse`](super::Spec::analyse) found. Its `Display` text is the full report.
pub struct Report {
    pub(super) names: Vec<String>,
    pub(super) matrix: Matrix,
    pub(super) survivors: Vec<Survivor>,
    pub(super) uncalled: Vec<String>,
    pub(super) untried: Vec<String>,
    /// How many mutants were left out because they were neither killed nor given a fair chance.
    pub(super) undecided: usize,
    /// The property whose cases reach least far, if even some small mutants are undecided.
    pub(super) held_back_by: Option<String>,
    pub(super) cases: usize,
    pub(super) is_proved: bool,
}

/// A wrong function that passes every property. Its `Display` text says how it differs from the real function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survivor(pub(super) Vec<String>);

impl fmt::Display for Survivor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(", while "))
    }
}

/// Makes the report of `cargo fitcheck spec`, from the tests' names and each mutant's description and killers.
pub fn report_of(names: Vec<String>, mutants: Vec<(String, Vec<usize>)>, untried: Vec<String>, cases: usize) -> Report {
    let survivors = mutants
        .iter()
        .filter(|(_, killers)| killers.is_empty())
        .map(|(text, _)| Survivor(vec![text.clone()]))
        .collect();
    let matrix = Matrix::new(names.len(), mutants.into_iter().map(|(_, killers)| killers));
    Report {
        names,
        matrix,
        survivors,
        uncalled: Vec::new(),
        untried,
        undecided: 0,
        held_back_by: None,
        cases,
        is_proved: false,
    }
}

impl Report {
    /// Returns the mutants that no property killed. Your own mutants come first, and then the others, smallest
    /// first.
    pub fn survivors(&self) -> &[Survivor] {
        &self.survivors
    }

    /// Returns the calls with small inputs that no property makes, such as `abs(-1)`. The function could return
    /// anything for these.
    pub fn uncalled(&self) -> &[String] {
        &self.uncalled
    }

    /// Returns a note for each type of result of which the mutants could have only some values. A value that its generator
    /// never makes, such as one that breaks the type's invariant, might pass every property.
    pub fn untried(&self) -> &[String] {
        &self.untried
    }

    /// Returns how many mutants the report is based on.
    pub fn mutants(&self) -> usize {
        self.matrix.mutants()
    }

    /// Returns up to 1,000 minimal sets of properties. Such a set kills as many mutants as all the properties
    /// together, and would kill fewer without any one of its members.
    pub fn minimal_sets(&self) -> Vec<Vec<&str>> {
        self.matrix.minimal_sets(MOST_SETS).items.iter().map(|set| self.named(set)).collect()
    }

    /// Returns the groups of properties that kill exactly the same mutants.
    pub fn equivalences(&self) -> Vec<Vec<&str>> {
        self.matrix.equivalences().iter().map(|group| self.named(group)).collect()
    }

    /// Returns pairs of premises and conclusions, such that every mutant which passes the premises passes the
    /// conclusions too. An implication that follows from simpler ones is left out.
    pub fn implications(&self) -> Vec<(Vec<&str>, Vec<&str>)> {
        self.matrix
            .implications(usize::MAX)
            .items
            .iter()
            .map(|implication| (self.named(&implication.premises), self.named(&implication.conclusions)))
            .collect()
    }

    /// Returns whether every mutant that passes all the properties named in `premises` also passes the property
    /// `conclusion`.
    ///
    /// # Panics
    ///
    /// If no property has one of these names.
    #[track_caller]
    pub fn implies(&self, premises: &[&str], conclusion: &str) -> bool {
        let index = |name: &&str| {
            self.names.iter().position(|other| other == name).unwrap_or_else(|| panic!("no property is named `{name}`"))
        };
        self.matrix.implies(&premises.iter().map(index).collect::<Vec<_>>(), index(&conclusion))
    }

    /// Returns whether the properties seem to specify the function completely: no mutant survives, no small mutant
    /// is undecided, every small input is called, and no result is [untried](Self::untried).
    pub fn is_complete(&self) -> bool {
        self.survivors.is_empty() && self.uncalled.is_empty() && self.untried.is_empty() && self.held_back_by.is_none()
    }

    /// Returns whether each property kills some mutant that no other property kills.
    pub fn is_minimal(&self) -> bool {
        (0..self.names.len()).all(|property| self.matrix.kills_alone(property) > 0)
    }

    /// Returns whether every possible mutant met every possible case. The report is then a proof, and not just
    /// evidence.
    pub fn is_proved(&self) -> bool {
        self.is_proved
    }

    /// Asserts that the report [is complete](Self::is_complete).
    ///
    /// # Panics
    ///
    /// If it is not. The message holds the report.
    #[track_caller]
    pub fn assert_complete(&self) -> &Self {
        assert!(self.is_complete(), "the properties do not specify the function completely\n\n{self}");
        self
    }

    /// Asserts that the report [is minimal](Self::is_minimal).
    ///
    /// # Panics
    ///
    /// If it is not. The message holds the report.
    #[track_caller]
    pub fn assert_minimal(&self) -> &Self {
        assert!(self.is_minimal(), "some properties only repeat others\n\n{self}");
        self
    }

    fn named(&self, properties: &[usize]) -> Vec<&str> {
        properties.iter().map(|&property| self.names[property].as_str()).collect()
    }

    fn set(&self, properties: &[usize]) -> String {
        format!("{{{}}}", self.named(properties).join(", "))
    }

    fn share(&self, mutants: usize) -> String {
        match 100 * mutants / self.mutants().max(1) {
            0 if mutants > 0 => "under 1% of mutants".to_owned(),
            percent => format!("{percent}% of mutants"),
        }
    }

    fn write_gaps(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.survivors.is_empty() {
            writeln!(
                f,
                "\nNo mutant {}.",
                if self.held_back_by.is_some() || !self.untried.is_empty() {
                    "is known to survive"
                } else {
                    "survives"
                }
            )?;
        }
        let survivors = count(self.survivors.len() as u64, "survivor");
        section(
            f,
            &format!("{survivors} among those tried, smallest first:"),
            self.survivors.iter().map(Survivor::to_string).collect(),
            SHOWN,
        )?;
        section(
            f,
            "No property makes these calls, so they could return anything:",
            self.uncalled.iter().map(|call| format!("`{call}`")).collect(),
            SHOWN,
        )?;
        section(f, "Some results could not be tried:", self.untried.clone(), SHOWN)?;
        if self.undecided > 0 {
            writeln!(
                f,
                "\nLeft out as too large for these cases to decide: {}.",
                count(self.undecided as u64, "mutant")
            )?;
        }
        match &self.held_back_by {
            Some(name) => writeln!(
                f,
                "Some of them are small. The cases of `{name}` reach least far: raise `cases`, or narrow its inputs."
            ),
            None => Ok(()),
        }
    }

    fn write_redundancy(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sets = self.matrix.minimal_sets(SHOWN_SETS);
        let title = format!(
            "Minimal sets, each of which kills as much as all the properties do{}:",
            if sets.is_complete { "" } else { " (there are more; these are the smallest found)" }
        );
        section(f, &title, sets.items.iter().map(|set| self.set(set)).collect(), SHOWN_SETS)?;
        section(
            f,
            "Properties that kill no mutant:",
            self.named(&self.matrix.idle()).into_iter().map(str::to_owned).collect(),
            usize::MAX,
        )?;
        let equal = |group: &Vec<usize>| {
            format!("{}  ({})", self.named(group).join(" = "), self.share(self.matrix.kills(group)))
        };
        section(
            f,
            "Properties that kill the same mutants:",
            self.matrix.equivalences().iter().map(equal).collect(),
            usize::MAX,
        )?;
        let implications = self.matrix.implications(usize::MAX);
        let lines = implications.items.iter().map(|implication| {
            let (premises, conclusions) = (self.set(&implication.premises), self.set(&implication.conclusions));
            format!("{premises} => {conclusions}  ({})", self.share(implication.mutants))
        });
        let title = format!(
            "Implications, with the share that fails a conclusion{}:",
            if implications.is_complete { "" } else { " (there may be more)" }
        );
        section(f, &title, lines.collect(), SHOWN_IMPLICATIONS)
    }
}

/// Writes a title and at most `most` lines under it. Without lines, it writes nothing.
fn section(f: &mut fmt::Formatter<'_>, title: &str, lines: Vec<String>, most: usize) -> fmt::Result {
    if !lines.is_empty() {
        writeln!(f, "\n{title}")?;
    }
    for line in lines.iter().take(most) {
        writeln!(f, "    {line}")?;
    }
    if lines.len() > most { writeln!(f, "    and {} more", lines.len() - most) } else { Ok(()) }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let properties =
            if self.names.len() == 1 { "1 property".to_owned() } else { format!("{} properties", self.names.len()) };
        writeln!(
            f,
            "{properties} against {}, with up to {} each",
            count(self.mutants() as u64, "mutant"),
            count(self.cases as u64, "case")
        )?;
        self.write_gaps(f)?;
        self.write_redundancy(f)?;
        f.write_str(if self.is_proved {
            "\nAll this is proved: every mutant met every case."
        } else {
            "\nAll this is evidence from small mutants and cases. Larger ones could say otherwise."
        })
    }
}

/// `Debug` gives the same text as `Display`.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    /// Makes a report whose properties are named by their numbers.
    fn report(properties: usize, killers: impl IntoIterator<Item = Vec<usize>>) -> Report {
        Report {
            names: (0..properties).map(|property| property.to_string()).collect(),
            matrix: Matrix::new(properties, killers),
            survivors: Vec::new(),
            uncalled: Vec::new(),
            untried: Vec::new(),
            undecided: 0,
            held_back_by: None,
            cases: 1,
            is_proved: false,
        }
    }

    #[test]
    fn redundancy_is_told_by_name() {
        let redundant = report(3, [vec![0, 1, 2], vec![2]]);
        assert_eq!(redundant.equivalences(), [["0", "1"]]);
        assert!(redundant.implies(&["2"], "0") && !redundant.implies(&["0", "1"], "2"));
        assert!(catch_unwind(AssertUnwindSafe(|| redundant.assert_minimal())).is_err());
        assert!(!report(2, [vec![0, 1], vec![1]]).is_minimal());
        report(2, [vec![0], vec![1]]).assert_minimal();
    }

    #[test]
    fn a_small_share_is_not_shown_as_none() {
        let shares = [0, 1, 2].map(|mutants| report(1, vec![vec![0]; 200]).share(mutants));
        assert_eq!(shares, ["0% of mutants", "under 1% of mutants", "1% of mutants"]);
        assert_eq!(report(1, []).share(0), "0% of mutants");
    }

    #[test]
    fn what_is_left_out_is_told() {
        let plain = || report(1, [vec![0]]);
        let text = Report { undecided: 1, held_back_by: Some("wide".into()), ..plain() }.to_string();
        let gaps =
            "known to survive.\n\nLeft out as too large for these cases to decide: 1 mutant.\nSome of them are small.";
        assert!(text.contains(gaps) && text.contains("`wide`"), "{text}");
        let has_more_sets = |count| report(count, [(0..count).collect()]).to_string().contains("(there are more;");
        assert!(!has_more_sets(9) && has_more_sets(11) && !plain().to_string().contains("Left out"));
    }
}

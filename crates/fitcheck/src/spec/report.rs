//! What an analysis found, as values and as text.

use std::fmt;

use fitcheck_matrix::Matrix;

use crate::run::count;

const SHOWN: usize = 5;
const SHOWN_SETS: usize = 10;
const SHOWN_IMPLICATIONS: usize = 20;
const MOST_SETS: usize = 1000;

/// What [`Spec::analyse`](super::Spec::analyse) found. It displays as a report.
pub struct Report {
    pub(super) names: Vec<String>,
    pub(super) matrix: Matrix,
    pub(super) survivors: Vec<Survivor>,
    pub(super) uncalled: Vec<String>,
    pub(super) undecided: usize,
    /// A property whose cases are too few to decide even small mutants.
    pub(super) held_back_by: Option<String>,
    pub(super) cases: usize,
    pub(super) is_proved: bool,
}

/// A wrong function that has every property. It displays as what it does differently.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survivor(pub(super) Vec<String>);

impl fmt::Display for Survivor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(", while "))
    }
}

impl Report {
    /// Of the mutants that were tried: your own first, and then the smallest.
    pub fn survivors(&self) -> &[Survivor] {
        &self.survivors
    }

    /// Small calls that no property makes, such as `abs(-1)`. They could return anything.
    pub fn uncalled(&self) -> &[String] {
        &self.uncalled
    }

    /// How many mutants the report rests on.
    pub fn mutants(&self) -> usize {
        self.matrix.mutants()
    }

    /// The smallest sets of properties that kill as many mutants as all do, up to 1,000 of them.
    pub fn minimal_sets(&self) -> Vec<Vec<&str>> {
        self.matrix.minimal_sets(MOST_SETS).items.iter().map(|set| self.named(set)).collect()
    }

    /// Groups of properties that kill the very same mutants.
    pub fn equivalences(&self) -> Vec<Vec<&str>> {
        self.matrix.equivalences().iter().map(|group| self.named(group)).collect()
    }

    /// Premises with their conclusions, leaving out what follows from simpler ones.
    pub fn implications(&self) -> Vec<(Vec<&str>, Vec<&str>)> {
        self.matrix
            .implications(usize::MAX)
            .items
            .iter()
            .map(|it| (self.named(&it.premises), self.named(&it.conclusions)))
            .collect()
    }

    /// Whether every mutant that has the `premises` has the `conclusion`.
    ///
    /// # Panics
    ///
    /// If a name is no property's.
    #[track_caller]
    pub fn implies(&self, premises: &[&str], conclusion: &str) -> bool {
        let index = |name: &&str| {
            self.names.iter().position(|other| other == name).unwrap_or_else(|| panic!("no property is named `{name}`"))
        };
        self.matrix.implies(&premises.iter().map(index).collect::<Vec<_>>(), index(&conclusion))
    }

    /// No mutant survives, no small one is undecided, and no small input goes uncalled.
    pub fn is_complete(&self) -> bool {
        self.survivors.is_empty() && self.uncalled.is_empty() && self.held_back_by.is_none()
    }

    /// Each property kills some mutant that no other does.
    pub fn is_minimal(&self) -> bool {
        (0..self.names.len()).all(|property| self.matrix.kills_alone(property) > 0)
    }

    /// Both the mutants and the cases ran out, so the report holds for every possible function.
    pub fn is_proved(&self) -> bool {
        self.is_proved
    }

    /// # Panics
    ///
    /// With the report, unless it [is complete](Self::is_complete).
    #[track_caller]
    pub fn assert_complete(&self) -> &Self {
        assert!(self.is_complete(), "the properties do not pin the function down\n\n{self}");
        self
    }

    /// # Panics
    ///
    /// With the report, unless it [is minimal](Self::is_minimal).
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
                if self.held_back_by.is_some() { "is known to survive" } else { "survives" }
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
        let lines = implications.items.iter().map(|it| {
            format!("{} => {}  ({})", self.set(&it.premises), self.set(&it.conclusions), self.share(it.mutants))
        });
        let title = format!(
            "Implications, with the share that fails a conclusion{}:",
            if implications.is_complete { "" } else { " (there may be more)" }
        );
        section(f, &title, lines.collect(), SHOWN_IMPLICATIONS)
    }
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, lines: Vec<String>, most: usize) -> fmt::Result {
    if !lines.is_empty() {
        writeln!(f, "\n{title}")?;
    }
    lines.iter().take(most).try_for_each(|line| writeln!(f, "    {line}"))?;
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
        f.write_str(match self.is_proved {
            true => "\nAll this is proved: every mutant met every case.",
            false => "\nAll this is evidence from small mutants and cases. Larger ones could say otherwise.",
        })
    }
}

/// The same as `Display`.
impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    /// Its properties are named by their numbers.
    fn report(properties: usize, killers: impl IntoIterator<Item = Vec<usize>>) -> Report {
        let (names, matrix) = ((0..properties).map(|it| it.to_string()).collect(), Matrix::new(properties, killers));
        let (survivors, uncalled, undecided, held_back_by) = Default::default();
        Report { names, matrix, survivors, uncalled, undecided, held_back_by, cases: 1, is_proved: false }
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

//! A mutant's id digests what the mutant is and the code around it, never its position.

use std::collections::HashMap;

use super::{Mutant, Scope};
use crate::sources::SourceFile;
use crate::syntax::{Code, Kind, Span};

pub const ID_LENGTH: usize = 10;
/// On each side of the edit, and of the edit itself.
const MOST_TOKENS: usize = 24;

/// Finds the code around the edits in one file.
pub struct Surrounding<'a> {
    code: &'a Code,
    /// For each token, whether it stands directly between braces. There a comma ends an arm or a field.
    is_in_braces: Vec<bool>,
}

impl<'a> Surrounding<'a> {
    pub fn new(code: &'a Code) -> Self {
        let (mut open, mut is_in_braces) = (Vec::new(), Vec::new());
        for (at, token) in code.tokens().iter().enumerate() {
            is_in_braces.push(open.last() == Some(&"{"));
            match token.kind {
                Kind::Open(_) => open.push(code.word(at)),
                Kind::Close => drop(open.pop()),
                _ => {}
            }
        }
        Self { code, is_in_braces }
    }

    /// Two texts for the edit of `span`. The first is its own statement, condition, arm or field, which tells most mutants
    /// apart. The second reaches into the neighbours, for where that is written twice. Formatting changes neither.
    pub fn of(&self, span: Span, replaces_body: bool) -> [String; 2] {
        let code = self.code;
        let edited = code.indexes(span);
        let (before, after) = (|| (0..edited.start).rev(), || edited.end..code.tokens().len());
        if replaces_body {
            return [String::new(), self.text(before())];
        }
        let is_inside =
            |&at: &usize| !(matches!(code.word(at), ";" | "{" | "}") || code.word(at) == "," && self.is_in_braces[at]);
        let is_open_ended = edited.is_empty() || is_inside(&(edited.end - 1));
        let own = self.text(edited.clone());
        let clause_end = after().take_while(|at| is_open_ended && is_inside(at));
        [
            [self.text(before().take_while(is_inside)), own.clone(), self.text(clause_end)].join("\0"),
            [self.text(before()), own, self.text(after())].join("\0"),
        ]
    }

    /// Rustfmt adds and removes commas.
    fn text(&self, tokens: impl Iterator<Item = usize>) -> String {
        let kept = tokens.filter(|&at| self.code.word(at) != "," && self.code.kind(at) != Some(Kind::DocComment));
        // A literal may span lines, whose ends differ between checkouts.
        kept.take(MOST_TOKENS).map(|at| self.code.word(at)).collect::<Vec<_>>().join(" ").replace('\r', "")
    }
}

/// What mutants have in common that only their surroundings tell apart.
pub fn kind(mutant: &Mutant, scopes: &[Scope], file: &SourceFile) -> String {
    format!("{}\0{}\0{}\0{}", file.path, scopes[mutant.scope.0].name, mutant.operator, mutant.description)
}

/// Each id takes in just enough to be the only one of its kind. Mutants that are alike even in their neighbours take in
/// their whole function, so that any edit there gives them new ids and cannot hand one's id to another.
pub fn assign(mutants: &mut [Mutant], scopes: &[Scope], file: &SourceFile) {
    let (code, surrounding) = (&file.code, Surrounding::new(&file.code));
    let kinds: Vec<String> = mutants.iter().map(|mutant| kind(mutant, scopes, file)).collect();
    let texts: Vec<[String; 2]> =
        mutants.iter().map(|it| surrounding.of(it.span(), it.operator.replaces_body())).collect();
    let mut counts: HashMap<(&str, &[String]), usize> = HashMap::new();
    for (kind, texts) in kinds.iter().zip(&texts) {
        (1..=texts.len()).for_each(|reach| *counts.entry((kind, &texts[..reach])).or_default() += 1);
    }
    let (mut earlier_of_kind, mut functions) = (HashMap::<&str, usize>::new(), HashMap::new());
    for ((mutant, kind), texts) in mutants.iter_mut().zip(&kinds).zip(&texts) {
        let earlier = earlier_of_kind.entry(kind).or_default();
        let distinct =
            (1..=texts.len()).map(|reach| &texts[..reach]).find(|texts| counts[&(kind.as_str(), *texts)] == 1);
        let distinction = distinct.map_or_else(
            || {
                let whole =
                    || digest(&code.indexes(scopes[mutant.scope.0].span).map(|at| code.word(at)).collect::<String>());
                format!("{}\0{earlier}", functions.entry(mutant.scope).or_insert_with(whole))
            },
            |texts| texts.join("\0"),
        );
        mutant.id = digest(&format!("{kind}\0\0{distinction}"));
        mutant.former_id = digest(&format!("{kind}\0{earlier}"));
        *earlier += 1;
    }
}

fn digest(text: &str) -> String {
    blake3::hash(text.replace('\r', "").as_bytes()).to_hex()[..ID_LENGTH].to_owned()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use crate::mutate::{Operator, find};
    use crate::sources::Sources;
    use crate::syntax::Lines;

    /// For each id of a mutant on a boundary, the mark at the end of its line.
    fn marks(lines: &[&str]) -> BTreeMap<String, String> {
        let text = format!("fn f(a: u8, n: u8) {{\n{}\n}}", lines.join("\n"));
        let (catalog, numbers) = (find(&Sources::of_text(&text)).unwrap(), Lines::new(&text));
        let boundaries = catalog.mutants.iter().filter(|it| it.operator == Operator::Boundary);
        let mark = |start| lines[numbers.line(start) - 2].rsplit("// ").next().unwrap().to_owned();
        boundaries.map(|it| (it.id.clone(), mark(it.span().start))).collect()
    }

    #[test]
    fn an_id_stays_when_other_code_is_added_or_formatted() {
        let before = marks(&["if a > 65 { g(a > 1, 2); } // old"]);
        let after = marks(&["if n > 9 { g(); } // new", "if a>65 { g(a > 1, 2,); } // old"]);
        assert!(before.len() == 2 && before.iter().all(|(id, mark)| after.get(id) == Some(mark)));
    }

    #[test]
    fn no_added_line_takes_anothers_id() {
        let forms = ["if a > 65 { g(); }", "if n > 9 { g(); }", "h(a > 65);", "while a > 65 {}"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mut lines: Vec<String> = Vec::new();
            let mut before = BTreeMap::new();
            for mark in 0..8 {
                lines.insert(random.usize(..=mark), format!("{} m{mark}(); // {mark}", random.choice(forms).unwrap()));
                let after = marks(&lines.iter().map(String::as_str).collect::<Vec<_>>());
                assert_eq!(after.len(), lines.len(), "{lines:#?}");
                assert!(before.iter().all(|(id, mark)| after.get(id).is_none_or(|now| now == mark)), "{lines:#?}");
                before = after;
            }
        }
    }
}

//! Gives each mutant an id, which is a digest of what the mutant is and of the code around it.
//!
//! The mutant's position is no part of its id, so edits elsewhere leave the id as it is. Users keep ids in reports and
//! in skip comments, so the way to compute them must not change.

use std::collections::HashMap;

use super::{Mutant, Scope};
use crate::sources::SourceFile;
use crate::syntax::{Code, Kind, Span};

pub const ID_LENGTH: usize = 10;
/// The most tokens that an id takes in from the edit itself, and from each side of it.
const MOST_TOKENS: usize = 24;

/// Finds the code around the edits in one file.
pub struct EditContext<'a> {
    code: &'a Code,
    /// For each token, whether its innermost brackets are braces. There, a comma ends an arm or a field.
    is_in_braces: Vec<bool>,
}

impl<'a> EditContext<'a> {
    pub fn new(code: &'a Code) -> Self {
        let mut open = Vec::new();
        let mut is_in_braces = Vec::new();
        for (at, token) in code.tokens().iter().enumerate() {
            is_in_braces.push(open.last() == Some(&"{"));
            match token.kind {
                Kind::Open(_) => open.push(code.word(at)),
                Kind::Close => {
                    open.pop();
                }
                _ => {}
            }
        }
        Self { code, is_in_braces }
    }

    /// Two texts that describe where the edit of `span` stands. Formatting changes neither of them.
    ///
    /// The first is the statement, condition, arm or field that holds the edit, which tells most mutants apart. The
    /// second reaches into the neighbouring code, for the case that the same statement is written twice.
    pub fn of(&self, span: Span, replaces_body: bool) -> [String; 2] {
        let code = self.code;
        let edited = code.indexes(span);
        let before = || (0..edited.start).rev();
        let after = || edited.end..code.tokens().len();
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

    /// The words of the first few tokens. Commas are left out, because rustfmt adds and removes them.
    fn text(&self, tokens: impl Iterator<Item = usize>) -> String {
        let kept = tokens.filter(|&at| self.code.word(at) != "," && self.code.kind(at) != Some(Kind::DocComment));
        // A literal may span lines, and line breaks differ between checkouts.
        kept.take(MOST_TOKENS).map(|at| self.code.word(at)).collect::<Vec<_>>().join(" ").replace('\r', "")
    }
}

/// The file, function, operator and description of a mutant. Only their surroundings tell mutants of one kind apart.
pub fn kind(mutant: &Mutant, scopes: &[Scope], file: &SourceFile) -> String {
    format!("{}\0{}\0{}\0{}", file.path, scopes[mutant.scope.0].name, mutant.operator, mutant.description)
}

/// Gives ids to all the mutants of one file, which must be in the order of their positions.
///
/// An id takes in just enough of the surrounding code to differ from the others of its kind. If two mutants are alike
/// even in their neighbours, their ids take in their whole function. Any edit there then gives both new ids, and
/// cannot hand the id of one to the other.
pub fn assign(mutants: &mut [Mutant], scopes: &[Scope], file: &SourceFile) {
    let code = &file.code;
    let edit_context = EditContext::new(code);
    let kinds: Vec<String> = mutants.iter().map(|mutant| kind(mutant, scopes, file)).collect();
    let texts: Vec<[String; 2]> =
        mutants.iter().map(|mutant| edit_context.of(mutant.span(), mutant.operator.replaces_body())).collect();
    // How many mutants have each kind with the first text, and each kind with both texts.
    let mut counts: HashMap<(&str, &[String]), usize> = HashMap::new();
    for (kind, texts) in kinds.iter().zip(&texts) {
        for used in [&texts[..1], texts] {
            *counts.entry((kind, used)).or_default() += 1;
        }
    }
    let mut earlier_of_kind: HashMap<&str, usize> = HashMap::new();
    let mut scope_digests = HashMap::new();
    for ((mutant, kind), texts) in mutants.iter_mut().zip(&kinds).zip(&texts) {
        let earlier = earlier_of_kind.entry(kind).or_default();
        let distinction = match [&texts[..1], texts].into_iter().find(|&used| counts[&(kind.as_str(), used)] == 1) {
            Some(used) => used.join("\0"),
            None => {
                let words = || code.indexes(scopes[mutant.scope.0].span).map(|at| code.word(at)).collect::<String>();
                let whole = scope_digests.entry(mutant.scope).or_insert_with(|| digest(&words()));
                format!("{whole}\0{earlier}")
            }
        };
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

    /// Each id of a `boundary` mutant, with the comment at the end of the mutant's line.
    fn marks(lines: &[&str]) -> BTreeMap<String, String> {
        let text = format!("fn f(a: u8, n: u8) {{\n{}\n}}", lines.join("\n"));
        let catalog = find(&Sources::of_text(&text)).unwrap();
        let numbers = Lines::new(&text);
        let boundaries = catalog.mutants.iter().filter(|mutant| mutant.operator == Operator::Boundary);
        let mark = |start| lines[numbers.line(start) - 2].rsplit("// ").next().unwrap().to_owned();
        boundaries.map(|mutant| (mutant.id.clone(), mark(mutant.span().start))).collect()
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

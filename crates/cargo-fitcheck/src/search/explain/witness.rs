//! From a term on which a mutant differs to the text of a small test.

use cargo_metadata::Edition;
use fitcheck_sandbox::NoAnswer;
use fitcheck_source::api::{Form, Viewpoint};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::weave::Trigger;

use super::aim::Aim;
use super::expected;
use crate::measure::harness::Arming;
use crate::search::calling::{Answer, Caller, Head, Menu, Pick, Speller, Subject, Term, receiver, shrink, snake_case};

const SHRINK_ATTEMPTS: usize = 150;
/// Each of these ends the process.
const DEAR_SHRINK_ATTEMPTS: usize = 12;
/// Two items of a hash set come in the same order this often once in 32 times, and the check runs it again.
const REPEATS: usize = 5;
const LONGEST_RESULT: usize = 600;
const LONGEST_LINE: usize = 100;
const LONGEST_NAME: usize = 24;
const SHOWN_CHARS: usize = 72;

/// A test that is not yet known to compile.
pub struct Draft {
    pub mutant: MutantIndex,
    /// What it would like to be called.
    pub name: String,
    pub expected_panic: Option<String>,
    pub uses_deprecated: bool,
    pub body: String,
    pub effect: String,
}

/// The original beside one mutant.
pub struct Contrast<'a> {
    pub subject: &'a Subject<'a>,
    pub menu: &'a Menu<'a>,
    pub caller: &'a mut Caller,
    pub trigger: Trigger,
}

impl Contrast<'_> {
    /// The mutant's answer, if a test could tell it from the original's.
    pub fn differs_from(&mut self, request: &[u8], original: &Answer, steps: u64) -> Option<Answer> {
        let mutated = self.caller.ask_mutant(request, self.trigger, steps);
        let differs = match (original, &mutated) {
            (Answer::Returned(text), _) if text.len() > LONGEST_RESULT => false,
            // They are equal as floats.
            (Answer::Returned(a), Answer::Returned(b)) => a != b && without_signed_zeros(a) != without_signed_zeros(b),
            (_, Answer::Private) => false,
            (Answer::Returned(_), Answer::Silent(silence)) => *silence == NoAnswer::Fault,
            (Answer::Returned(_), _) | (Answer::Panicked { .. }, Answer::Returned(_)) => true,
            (Answer::Panicked { message, .. }, Answer::Panicked { message: other, .. }) => {
                !other.contains(message.lines().next().unwrap_or_default())
            }
            _ => false,
        };
        differs.then_some(mutated)
    }

    fn answers(&mut self, term: &Term) -> Option<[Answer; 2]> {
        let request = term.request();
        let original = Some(self.caller.ask(&request, Arming::Off)).filter(|answer| self.subject.is_fit(answer))?;
        let mutated = self.differs_from(&request, &original, self.caller.steps())?;
        Some([original, mutated])
    }

    /// With the term that it tests.
    pub fn draft(&mut self, term: &Term, mutant: MutantIndex, aim: &Aim) -> Option<(Draft, Term)> {
        let is_dear = |answer: &Answer| matches!(answer, Answer::Endless | Answer::Silent(_));
        let was_dear = is_dear(&self.answers(term)?[1]);
        let attempts = if was_dear { DEAR_SHRINK_ATTEMPTS } else { SHRINK_ATTEMPTS };
        let (menu, mut failures) = (self.menu, 0);
        let smallest = shrink(menu, term.clone(), attempts, |term| {
            let mutated = (failures < DEAR_SHRINK_ATTEMPTS).then(|| self.answers(term)).flatten();
            failures += usize::from(mutated.as_ref().is_some_and(|[_, it]| is_dear(it) && !was_dear));
            mutated.is_some_and(|[_, it]| was_dear || !is_dear(&it))
        });
        let mut drafts = Vec::new();
        for view in self.views(&smallest) {
            let Some(answers) = self.answers(&view) else { continue };
            let Some((draft, is_plain)) = self.write(&view, &answers, mutant, aim) else { continue };
            drafts.insert(if is_plain { 0 } else { drafts.len() }, (draft, view, answers));
            if is_plain {
                break;
            }
        }
        let (draft, view, [original, mutated]) = drafts.into_iter().next()?;
        let repeats = if is_dear(&mutated) { 0 } else { REPEATS };
        (0..repeats).all(|_| self.answers(&view).is_some_and(|[again, _]| again == original)).then_some((draft, view))
    }

    /// The term, and then other ways to look at its value, which may read better than its `Debug` text.
    fn views(&self, term: &Term) -> Vec<Term> {
        let (menu, mut views) = (self.menu, vec![term.clone()]);
        if let Some((entry, Pick::Whole)) = term.call() {
            let parts = [Pick::First, Pick::Second].into_iter().filter(|&pick| menu[entry].kind(pick).is_some());
            views.extend(parts.map(|pick| menu.call(entry, pick, term.parts.clone())));
        }
        for value in views.clone() {
            let lookers =
                menu.consumers(value.ty).iter().map(|&(entry, _)| entry).filter(|&it| menu[it].parameters.len() == 1);
            let mut lookers: Vec<_> =
                lookers.filter(|&it| menu[it].operation.access == fitcheck_source::api::Access::Public).collect();
            lookers.retain(|&it| !matches!(&menu[it].operation.form, Form::Template(text) if text.contains("format!")));
            lookers.sort_by_key(|&it| menu[it].operation.from_trait.as_deref() != Some("Display"));
            views.extend(lookers.into_iter().take(8).map(|entry| menu.call(entry, Pick::Whole, vec![value.clone()])));
        }
        views
    }

    /// Also says whether it does without `Debug` text.
    fn write(
        &self,
        term: &Term,
        [original, mutated]: &[Answer; 2],
        mutant: MutantIndex,
        aim: &Aim,
    ) -> Option<(Draft, bool)> {
        let (menu, kind) = (self.menu, self.menu.kind(term)?);
        let mut speller =
            Speller::new(menu, Viewpoint::Module(&aim.module), self.subject.target.edition == Edition::E2015);
        let call = speller.term(term, term.ty, false)?;
        let (mut is_plain, mut expected_panic) = (true, None);
        let is_unit = menu.types.is_unit(term.ty);
        let last = match original {
            Answer::Returned(text) if kind.has_debug && !is_unit => {
                let check = expected::check(menu, &mut speller, term, &call, text, mutated);
                is_plain = check.is_some();
                check.unwrap_or_else(|| {
                    expected::equal(
                        &speller.fill("$format!(\"{:?}\", {0})", std::slice::from_ref(&call)),
                        &expected::quoted(text),
                    )
                })
            }
            _ => {
                if let Answer::Panicked { message, .. } = original {
                    expected_panic = Some(message.lines().next().unwrap_or_default().to_owned());
                }
                format!("{}{call};", if is_unit { "" } else { "let _ = " })
            }
        };
        let imports = speller.imports();
        let lines = imports.iter().chain(&speller.statements).chain([&last]).flat_map(|statement| statement.lines());
        let body = lines.map(|line| format!("    {line}\n")).collect();
        let is_read = term.call().is_some_and(|(entry, pick)| {
            menu[entry].operation.form == Form::Field || matches!(pick, Pick::Argument(_))
        });
        let (before, verb) = (
            speller.statements.last().filter(|it| !it.starts_with("let ") || it.starts_with("let _")),
            if is_read { "is" } else { "returns" },
        );
        let before = before
            .map(|it| format!("after {}, ", shortened(it.trim_start_matches("let _ = ").trim_end_matches(';'))))
            .unwrap_or_default();
        let effect = format!(
            "{before}{} {}; {}",
            shortened(&call),
            deed(original, verb),
            match (mutated, is_read) {
                (Answer::Returned(_), true) => format!("with the mutant it {}", deed(mutated, verb)),
                _ => format!("the mutant {}", deed(mutated, verb)),
            }
        );
        Some((
            Draft {
                mutant,
                name: name(menu, term, aim),
                expected_panic,
                uses_deprecated: menu.operations(term).any(|it| it.is_deprecated),
                body,
                effect,
            },
            is_plain,
        ))
    }
}

fn without_signed_zeros(text: &str) -> String {
    let mut pieces = text.split("-0.0");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |all, rest| {
        all + if rest.starts_with(|c: char| c.is_ascii_digit()) { "-0.0" } else { "0.0" } + rest
    })
}

fn deed(answer: &Answer, verb: &str) -> String {
    match answer {
        Answer::Returned(text) if text.is_empty() || text == "()" => "returns".to_owned(),
        Answer::Returned(text) => format!("{verb} {}", shortened(text)),
        Answer::Panicked { message, .. } => {
            format!("panics with {:?}", shortened(message.lines().next().unwrap_or_default()))
        }
        Answer::Unfit => "fails to unwrap".to_owned(),
        Answer::TooLong => format!("{verb} far more"),
        Answer::Endless => "does not end".to_owned(),
        Answer::Silent(_) => "crashes".to_owned(),
        Answer::Private => format!("{verb} a private value"),
    }
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(SHOWN_CHARS).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// After the call that is nearest to the mutant, and its arguments: `is_adult_at_18`.
fn name(menu: &Menu, term: &Term, aim: &Aim) -> String {
    let calls: Vec<_> =
        term.nodes().into_iter().filter_map(|node| Some((node, menu[node.call()?.0].operation))).collect();
    let rank = |operation: &fitcheck_source::api::Operation| match operation.function {
        Some(_) if operation.function == aim.function => 0,
        Some(_) => 1,
        None => 2,
    };
    let Some(&(call, operation)) = calls.iter().min_by_key(|(_, operation)| rank(operation)) else {
        return String::new();
    };
    let verb = match (operation.name.as_str(), &operation.from_trait) {
        ("fmt", Some(of_trait)) => snake_case(of_trait),
        ("from_str", _) => "parse".to_owned(),
        (name, _) => snake_case(name.trim_start_matches("r#")),
    };
    let owner = operation.owner.as_deref().map(snake_case).filter(|owner| *owner != verb);
    let plain = call.parts.iter().skip(usize::from(call.parts.len() > 1 && operation.parameters[0].name == "self"));
    let leaves: Vec<&Head> = plain.flat_map(Term::nodes).map(|node| &node.head).collect();
    let word = |head: &&Head| match head {
        Head::Integer(number) => number.to_string().replace('-', "minus_"),
        Head::Char(letter) => letter.to_string(),
        Head::Text(text) if text.is_empty() => "empty".to_owned(),
        Head::Text(text) => text.clone(),
        _ => String::new(),
    };
    let words = leaves.iter().map(word).collect::<Vec<_>>().join("_").to_lowercase();
    let words =
        words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    let link = if leaves.iter().all(|head| matches!(head, Head::Integer(_))) { "at" } else { "of" };
    let ending =
        if words.is_empty() || words.len() > LONGEST_NAME { "example".to_owned() } else { format!("{link}_{words}") };
    format!("{}{verb}_{ending}", owner.map(|owner| owner + "_").unwrap_or_default())
}

/// A macro's call, on one line if it fits.
pub fn assertion(name: &str, arguments: &[&str]) -> String {
    let line = format!("{name}!({});", arguments.join(", "));
    if line.len() + 4 <= LONGEST_LINE || arguments.len() == 1 {
        line
    } else {
        format!("{name}!(\n    {}\n);", arguments.join(",\n    "))
    }
}

pub fn holds(call: &str, method: &str) -> String {
    assertion("assert", &[&format!("{}.{method}()", receiver(call))])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_zero_loses_its_sign() {
        assert_eq!(without_signed_zeros("(-0.0, -0.05, [-0.0])"), "(0.0, -0.05, [0.0])");
    }
}

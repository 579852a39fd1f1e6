//! Writes the assertion on a value that a copy has seen.

use std::collections::HashSet;
use std::sync::LazyLock;

use fitcheck_source::api::{Fields, Form, Space, Viewpoint};
use fitcheck_source::syntax::Splice;
use fitcheck_source::test_code::PointKind;

use super::ProgramSearch;
use super::copies::TestCopy;
use super::runs::{Seen, Sight};
use super::views::api_of;
use crate::measure::secrets::Secrets;
use crate::search::calling::{CallTable, RustWriter, StdType, Type, TypeFacts};
use crate::search::explain::{expected, from_first_difference, shortened, unspecified};

/// A longer assertion would not be read.
const LONGEST_ASSERTION: usize = 700;

/// The values in the environment, but for those that are so short that any text may have them.
static VALUES_OF_VARIABLES: LazyLock<HashSet<String>> = LazyLock::new(|| {
    std::env::vars_os().filter_map(|(_, value)| value.into_string().ok()).filter(|value| value.len() > 3).collect()
});

pub struct Assertion {
    pub code: String,
    /// The expression whose value is asserted.
    value: String,
}

impl Assertion {
    /// A clause such as "`list.len()` is 2; with the mutant it is 1".
    pub fn effect(&self, view: usize, original: &Seen, mutated: &Seen, secrets: &Secrets) -> String {
        let text = |seen: &Seen| Some(secrets.redact_fragments(seen.sights.get(&view).and_then(Sight::text)?));
        let (original, mutated) = (text(original).unwrap_or_default(), text(mutated));
        let value = shortened(&self.value.lines().map(str::trim).collect::<String>());
        let Some(mutated) = mutated else {
            return format!("{value} is {}; the mutant does not give that", shortened(&original));
        };
        let [original, mutated] = from_first_difference(&original, &mutated).map(|it| shortened(&it));
        format!("{value} is {original}; with the mutant it is {mutated}")
    }
}

impl ProgramSearch<'_> {
    /// An assertion that a view has its value in the `original` run, and that fails in the `mutated` run if one is given.
    /// `None` if the value has no literal, or is not fit to be pinned.
    pub(super) fn assertion(
        &self,
        copy: &TestCopy,
        number: usize,
        literals: &[Splice],
        (original, mutated): (&Seen, Option<&Seen>),
    ) -> Option<Assertion> {
        let view = copy.view(number);
        let point = copy.point(view);
        let subject = copy.test.function.value_at(point, literals);
        let is_variable = matches!(point.kind, PointKind::Variable(_));
        let value = if is_variable { view.look.of_borrowed(&subject) } else { view.look.of_owned(&subject) };
        let sight = original.sights.get(&number)?;
        let text = sight.text().filter(|text| *text != "()" && self.may_pin(copy, &value, text))?;

        if let PointKind::Command(_) = point.kind {
            // With the test's own literals, the checks that it has still hold.
            let statement = copy.test.function.statement_at(point, &[]);
            let chain = if literals.is_empty() { statement.trim_end_matches(';') } else { &subject };
            return Some(Assertion { code: format!("{chain}{};", view.look.as_check_of_command(text)?), value });
        }
        let mut table = CallTable::read(&self.apis.first()?.1, "", "");
        let ty = table.types.read(&sight.type_name);
        let code = match self.plain_variant(copy, &table.types[table.types.pointee(ty)], text) {
            Some(variant) if sight.has_eq && table.types[ty].is(StdType::Ref) => {
                expected::assert_equal(&value, &format!("&{variant}"))
            }
            Some(variant) if sight.has_eq => expected::assert_equal(&value, &variant),
            Some(variant) => format!("assert!(matches!({value}, {variant}));"),
            None => {
                let facts = TypeFacts { ty, is_makeable: false, has_debug: true, has_eq: sight.has_eq };
                // An assertion that is only to hold must check the whole value, as if the mutant kept its variant.
                let mutated = mutated.map_or(Some(text), |seen| seen.sights.get(&number)?.text());
                expected::assert_value(&table, &mut RustWriter::outside(&table, ""), facts, &value, text, mutated)?
            }
        };
        Some(Assertion { code, value }).filter(|assertion| assertion.code.len() <= LONGEST_ASSERTION + subject.len())
    }

    /// Whether the value of this expression is the same on any machine, and is no secret.
    fn may_pin(&self, copy: &TestCopy, expression: &str, text: &str) -> bool {
        let source = copy.test.function.text(copy.test.function.span);
        let words = || text.split(|c: char| c.is_whitespace() || "\"'`(=".contains(c));
        let shows_path =
            words().any(|word| word.starts_with('/') && word.matches('/').count() > 1 && !source.contains(word));
        let last_name = expression.trim_end_matches("()").rsplit('.').next().unwrap_or_default();
        let shows_variable =
            text.contains('"') && words().any(|word| VALUES_OF_VARIABLES.contains(word) && !source.contains(word));
        !(shows_path
            || shows_variable
            || copy.test.lists_folder && text.contains(['"', '['])
            || unspecified::has_unspecified_result(last_name)
            || unspecified::shows_unspecified(text)
            || self.strengthener.secrets.are_in(text))
    }

    /// The path of an enum's variant that has no fields, given its `Debug` text.
    fn plain_variant(&self, copy: &TestCopy, ty: &Type, text: &str) -> Option<String> {
        let code = &self.strengthener.sources[copy.test.body.file].code;
        if ty.name == "ErrorKind" && ty.path.contains("::io::") {
            return Some(format!("std::io::ErrorKind::{text}"));
        }
        let (api, path) = api_of(self.apis, ty)?;
        let form = Form::Build { owner: path.clone(), variant: Some(text.to_owned()), fields: Fields::Unit };
        api.operations.iter().find(|operation| operation.form == form)?;
        let names_type = |(at, word): (usize, &str)| word == ty.name && code.qualifier(at).is_none();
        if code.idents(copy.test.function.span).any(names_type) {
            return Some(format!("{}::{text}", ty.name));
        }
        let program = &self.strengthener.suite.programs[self.strengthener.suite[copy.test.index].program];
        let crate_name = ty.path.split("::").next()?;
        let is_own_crate = self.apis.iter().any(|(target, _)| target.name == crate_name && target.root == program.file);
        let from_root = || Some(format!("crate::{}", api.names.path_to(&path, Space::Types, Viewpoint::Module(&[]))?));
        let written = if is_own_crate {
            from_root()
        } else {
            api.names.path_to(&path, Space::Types, Viewpoint::Outside(crate_name))
        };
        Some(format!("{}::{text}", written?))
    }
}

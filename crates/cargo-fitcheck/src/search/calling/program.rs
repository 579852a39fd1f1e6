//! Builds a program that serves calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;
use fitcheck_sandbox::Invocation;
use fitcheck_source::api::{Api, Operation};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::sources::{Crate, Sources};
use fitcheck_source::syntax::Span;
use fitcheck_source::weave::{InjectedItem, Plan, Woven};

use super::{Answer, Literals};
use crate::build::{CALLER_CRATE, Host, Product};
use crate::measure::secrets::Secrets;

/// One crate, and all that it takes to build it again.
pub struct Subject<'a> {
    pub sources: &'a Sources,
    pub target: &'a Crate,
    pub api: &'a Api,
    pub plan: &'a Plan<'a>,
    pub host: Host<'a>,
    /// For the boards.
    pub scratch: &'a Utf8Path,
    pub secrets: &'a Arc<Secrets>,
    pub is_confined: bool,
}

pub struct Program {
    pub invocation: Invocation,
    pub woven: Woven,
    /// The guests that do not compile, by their places among those given, with the compiler's words.
    pub rejected: BTreeMap<usize, String>,
}

impl Program {
    /// The item that registers an operation with the caller.
    pub fn registering_item(operation: &Operation, id: usize) -> InjectedItem {
        let names: Vec<String> = (0..operation.parameters.len()).map(|index| format!("a{index}")).collect();
        let typed = names
            .iter()
            .zip(&operation.parameters)
            .map(|(name, it)| format!("{name}: {}", it.ty.as_deref().unwrap_or("_")));
        let closure = format!("|{}| {}", typed.collect::<Vec<_>>().join(", "), operation.call);
        operation.place.inject(&Program::registration(id, &names.join(" "), &closure))
    }

    pub fn registration(id: usize, arguments: &str, closure: &str) -> String {
        format!("crate::{CALLER_CRATE}::operation!({id}, ({arguments}), {closure});")
    }
}

impl Subject<'_> {
    /// The inner error is the compiler's word, where no guest is to blame.
    pub fn build(
        &self,
        guests: Vec<InjectedItem>,
        kept: impl Fn(MutantIndex) -> bool,
        all_checks: bool,
    ) -> Result<Result<Program, String>> {
        self.build_by(self.plan.hosting(kept, self.with_server(guests)), all_checks)
    }

    /// The same, of the source as the user wrote it.
    pub fn build_plain(&self, guests: Vec<InjectedItem>) -> Result<Result<Program, String>> {
        self.build_by(self.plain_plan(self.with_server(guests)), false)
    }

    /// It weaves nothing but the guests.
    pub fn plain_plan(&self, guests: Vec<InjectedItem>) -> Plan<'_> {
        let plan = self.plan.hosting(|_| false, guests);
        plan.without(&plan.pieces())
    }

    fn with_server(&self, mut guests: Vec<InjectedItem>) -> Vec<InjectedItem> {
        guests.extend(self.api.main.iter().map(|&(file, span)| InjectedItem {
            file,
            span,
            text: "__fitcheck_main".to_owned(),
        }));
        guests.extend(self.at_root(&format!("extern crate {CALLER_CRATE}; fn main() {{ {CALLER_CRATE}::serve() }}")));
        guests
    }

    fn build_by(&self, mut plan: Plan, all_checks: bool) -> Result<Result<Program, String>> {
        let built = self.host.build(self.sources, &mut plan, Product::Caller, all_checks)?;
        Ok(built.map(|(path, woven)| Program {
            invocation: self.host.invocation(path),
            woven,
            rejected: plan.rejected_items,
        }))
    }

    /// Those of the crate's package, with its tests and examples.
    pub fn literals(&self) -> Literals {
        let files =
            self.sources.iter().filter(|(_, file)| file.path.starts_with(&self.target.package_dir) && !file.is_private);
        Literals::of(files.map(|(_, file)| (&file.code, file.code.whole())))
    }

    /// Whether a test may pin what the original did: it returned, or it panicked on purpose.
    pub fn is_fit(&self, answer: &Answer) -> bool {
        let Answer::Panicked { file, line, message } = answer else { return matches!(answer, Answer::Returned(_)) };
        let source = self.sources.find(file.as_str().into()).map(|file| self.sources[file].code.text());
        let line = source.and_then(|text| text.lines().nth(line.saturating_sub(1))).unwrap_or_default();
        let mut macros = line.split(|c: char| !c.is_alphanumeric() && !"_!".contains(c));
        // An operand of the assertion may have failed by itself.
        let is_accident = ["attempt to ", "index out of", "called `", "range ", "byte index"]
            .iter()
            .any(|it| message.starts_with(it));
        !is_accident && macros.any(|name| ["panic!", "assert!", "assert_eq!", "assert_ne!"].contains(&name))
    }

    /// Whether it is a panic in a guest at the crate's root, such as a law's own assertion.
    pub fn is_guest(&self, answer: &Answer) -> bool {
        let lines = self.sources.find(&self.target.root).map(|root| self.sources[root].code.text().lines().count());
        matches!(answer, Answer::Panicked { file, line, .. } if *file == self.target.root && Some(*line) > lines)
    }

    pub fn at_root(&self, text: &str) -> Option<InjectedItem> {
        let file = self.sources.find(&self.target.root)?;
        Some(InjectedItem { file, span: Span::empty(self.sources[file].code.text().len()), text: text.to_owned() })
    }
}

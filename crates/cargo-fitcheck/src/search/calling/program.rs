//! Builds the call program: the crate, with injected items that let fitcheck call its functions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::Invocation;
use fitcheck_source::api::Api;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::sources::{Crate, Sources};
use fitcheck_source::syntax::Span;
use fitcheck_source::weave::{InjectedItem, Plan, Woven};

use super::{Answer, CallableIndex, LawId, Literals};
use crate::build::{CALLER_CRATE, Host, HostOutcome, Product, RuntimeChecks};
use crate::measure::secrets::Secrets;

/// The starts of the messages of the panics that Rust raises by itself, such as for an overflow or a bad index.
const ACCIDENTAL_PANICS: [&str; 5] = ["attempt to ", "index out of", "called `", "range ", "byte index"];
const PANICKING_MACROS: [&str; 4] = ["panic!", "assert!", "assert_eq!", "assert_ne!"];

/// The crate whose functions are called, with everything that is needed to compile it again.
pub struct Subject<'a> {
    pub sources: &'a Sources,
    pub target: &'a Crate,
    pub api: &'a Api,
    pub plan: &'a Plan<'a>,
    pub host: Host<'a>,
    /// The folder for the files of shared memory.
    pub scratch: &'a Utf8Path,
    pub secrets: &'a Arc<Secrets>,
    /// Whether the calls are kept from using files, sockets and other programs.
    pub is_confined: bool,
}

/// An item to add to the crate's source for one build.
#[derive(Clone)]
pub struct Injection {
    pub role: ItemRole,
    pub item: InjectedItem,
}

/// The purpose of an injected item. A build reports the items that did not compile by their roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ItemRole {
    /// Registers the operation with this index in the API.
    Operation(usize),
    /// Lets one of the crate's own types be an argument. The number is an index into the API's makers.
    ArgumentType(usize),
    /// Registers the witness test with this number.
    WitnessTest(usize),
    Law(LawId),
    /// Compiles only if the value that this operation returns borrows nothing from its arguments.
    OwnershipCheck(CallableIndex),
    /// Copies of the function with this index in the API, for a proof.
    FunctionCopies(usize),
    /// A side effect at the start of the function with this index in the API, for a proof.
    EntryMark(usize),
    /// Code that the other items need, such as `main`.
    Support,
}

/// The crate, compiled with the injected items.
pub struct CallProgram {
    /// The file that the compiler wrote.
    pub path: Utf8PathBuf,
    pub woven: Woven,
    /// The items that were left out because they do not compile, each with the compiler's error.
    pub rejected: BTreeMap<ItemRole, String>,
}

pub enum BuildOutcome {
    Built(CallProgram),
    /// The build fails even without the items that the compiler blamed. The text is the compiler's error.
    Failed(String),
}

/// The code that raised a panic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PanicOrigin {
    /// The crate's own source, or a library that it calls.
    Crate,
    /// An item that was appended to the crate's root file, such as a law whose assertion failed.
    AppendedItem,
}

/// The item that registers a closure with the call program. `parameters` are the closure's, separated by spaces.
pub fn registration(id: usize, parameters: &str, closure: &str) -> String {
    format!("crate::{CALLER_CRATE}::operation!({id}, ({parameters}), {closure});")
}

impl Subject<'_> {
    /// The items that make these operations callable. Each operation is given by its index in the API.
    pub fn operation_items(&self, operations: impl IntoIterator<Item = usize>) -> Vec<Injection> {
        let register = |index: usize| {
            let operation = &self.api.operations[index];
            let names: Vec<String> = (0..operation.parameters.len()).map(|position| format!("a{position}")).collect();
            let types = operation.parameters.iter().map(|parameter| parameter.ty.as_deref().unwrap_or("_"));
            let parameters: Vec<String> = names.iter().zip(types).map(|(name, ty)| format!("{name}: {ty}")).collect();
            let closure = format!("|{}| {}", parameters.join(", "), operation.call);
            let item = operation.place.inject(&registration(index, &names.join(" "), &closure));
            Injection { role: ItemRole::Operation(index), item }
        };
        let makers = self.api.makers.iter().cloned().enumerate();
        let argument_types = makers.map(|(index, item)| Injection { role: ItemRole::ArgumentType(index), item });
        operations.into_iter().map(register).chain(argument_types).collect()
    }

    /// An item at the end of the crate's root file. `None` if that file is not among the sources.
    ///
    /// The item starts on a new line, after all the lines of the user's source. [`Self::panic_origin`] relies on that.
    pub fn append_to_root(&self, role: ItemRole, text: &str) -> Option<Injection> {
        let file = self.sources.find(&self.target.root)?;
        let span = Span::empty(self.sources[file].code.text().len());
        Some(Injection { role, item: InjectedItem { file, span, text: format!("\n{text}") } })
    }

    /// Where the panic in an answer came from. `None` if the answer is not a panic.
    pub fn panic_origin(&self, answer: &Answer) -> Option<PanicOrigin> {
        let Answer::Panicked { file, line, .. } = answer else { return None };
        let root = self.sources.find(&self.target.root).filter(|_| *file == self.target.root);
        // Weaving keeps every line of the source at its number, so a later line belongs to an appended item.
        let is_appended = root.is_some_and(|root| *line > self.sources[root].code.text().lines().count());
        Some(if is_appended { PanicOrigin::AppendedItem } else { PanicOrigin::Crate })
    }

    /// Builds a call program in which each of the `mutants` can be switched on.
    pub fn build(
        &self,
        items: Vec<Injection>,
        mutants: &BTreeSet<MutantIndex>,
        checks: RuntimeChecks,
    ) -> Result<BuildOutcome> {
        let plan = |items| self.plan.with_injected_items(|mutant| mutants.contains(&mutant), items);
        self.compile(self.with_main(items), plan, Product::Caller, checks)
    }

    /// Builds a call program from the source as the user wrote it, with no mutants and no probes.
    pub fn build_plain(&self, items: Vec<Injection>) -> Result<BuildOutcome> {
        self.compile(self.with_main(items), |items| self.plain_plan(items), Product::Caller, RuntimeChecks::AsInProfile)
    }

    /// Compiles the source as the user wrote it, with the items, to optimised LLVM IR instead of a program.
    pub fn build_optimised_code(&self, items: Vec<Injection>, checks: RuntimeChecks) -> Result<BuildOutcome> {
        self.compile(items, |items| self.plain_plan(items), Product::OptimisedCode, checks)
    }

    /// See [`Plan::plain_with`].
    pub fn plain_plan(&self, items: Vec<InjectedItem>) -> Plan<'_> {
        self.plan.plain_with(&self.target.root, items)
    }

    /// Adds the `main` that serves calls. A binary's own `main` is renamed to make room.
    fn with_main(&self, mut items: Vec<Injection>) -> Vec<Injection> {
        for &(file, span) in &self.api.main {
            let item = InjectedItem { file, span, text: "__fitcheck_main".to_owned() };
            items.push(Injection { role: ItemRole::Support, item });
        }
        let main = format!("extern crate {CALLER_CRATE}; fn main() {{ {CALLER_CRATE}::serve() }}");
        items.extend(self.append_to_root(ItemRole::Support, &main));
        items
    }

    fn compile<'p>(
        &self,
        items: Vec<Injection>,
        make_plan: impl FnOnce(Vec<InjectedItem>) -> Plan<'p>,
        product: Product,
        checks: RuntimeChecks,
    ) -> Result<BuildOutcome> {
        let (roles, items): (Vec<ItemRole>, Vec<InjectedItem>) =
            items.into_iter().map(|injection| (injection.role, injection.item)).unzip();
        let mut plan = make_plan(items);
        let (path, woven) = match self.host.build(self.sources, &mut plan, product, checks)? {
            HostOutcome::Built { path, woven } => (path, *woven),
            HostOutcome::Rejected(error) => return Ok(BuildOutcome::Failed(error)),
        };
        let mut rejected = BTreeMap::new();
        for (position, error) in plan.rejected_items {
            let role = roles[position];
            log::debug!("{} is left out, because it does not compile: {error}", self.describe(role));
            rejected.insert(role, error);
        }
        Ok(BuildOutcome::Built(CallProgram { path, woven, rejected }))
    }

    /// The subject of a sentence about an injected item.
    fn describe(&self, role: ItemRole) -> String {
        match role {
            ItemRole::Operation(index) => format!("The search's call `{}`", self.api.operations[index].call),
            ItemRole::ArgumentType(_) => "An item that lets the search pass one of the crate's types".to_owned(),
            ItemRole::WitnessTest(number) => format!("Witness test {number}"),
            ItemRole::Law(LawId(number)) => format!("Law {number}"),
            ItemRole::OwnershipCheck(_) => "A generator for one of the crate's types".to_owned(),
            ItemRole::FunctionCopies(index) | ItemRole::EntryMark(index) => {
                format!("The code for proofs about `{}`", self.api.functions[index].name)
            }
            ItemRole::Support => "A supporting item for the search".to_owned(),
        }
    }

    /// How to start a call program, in the folder and with the environment that the crate's tests have.
    pub(super) fn invocation(&self, program: &CallProgram) -> Invocation {
        self.host.invocation(program.path.clone())
    }

    /// The literals of the crate's package, including its tests and examples.
    pub fn literals(&self) -> Literals {
        let files =
            self.sources.iter().filter(|(_, file)| file.path.starts_with(&self.target.package_dir) && !file.is_private);
        Literals::of(files.map(|(_, file)| (&file.code, file.code.whole())))
    }

    /// Whether a test may assert this answer of the original code: the call returned, or it panicked on purpose.
    pub fn may_assert(&self, answer: &Answer) -> bool {
        let Answer::Panicked { file, line, message } = answer else { return matches!(answer, Answer::Returned(_)) };
        // The line alone does not decide. In `assert!(a + b > 0)`, the sum may have overflowed.
        if ACCIDENTAL_PANICS.iter().any(|start| message.starts_with(start)) {
            return false;
        }
        let source = self.sources.find(file.as_str().into()).map(|file| self.sources[file].code.text());
        let line = source.and_then(|text| text.lines().nth(line.saturating_sub(1))).unwrap_or_default();
        line.split(|c: char| !c.is_alphanumeric() && !"_!".contains(c)).any(|word| PANICKING_MACROS.contains(&word))
    }
}

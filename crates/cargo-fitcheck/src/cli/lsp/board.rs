//! Holds the latest results and the editor's buffers, and keeps the editor's diagnostics in step with both.
//!
//! A result is shown only while it is true: no file has been saved since, and the buffer still has the text that was judged.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::files::real;
use fitcheck_source::mutate::MutantIndex;
use lsp_server::{Connection, Notification};
use lsp_types::notification::{self, LogMessage, PublishDiagnostics, ShowMessage};
use lsp_types::{
    CodeAction, Diagnostic, LogMessageParams, MessageType, PublishDiagnosticsParams, Range, ShowMessageParams, Uri,
    WorkspaceEdit,
};
use url::Url;

use super::messages;
use crate::cli::discover::UserRequest;
use crate::cli::log;
use crate::cli::save_loop::SaveObserver;
use crate::engine::{Observer, RunState};
use crate::measure::secrets::Secrets;
use crate::report::{File, FileChange, Mutant, Tally, Witness, assemble, file_changes};

pub struct Board<'a> {
    connection: &'a Connection,
    pub is_on: AtomicBool,
    contents: Mutex<Contents>,
}

/// All paths are real paths.
#[derive(Default)]
struct Contents {
    root: Utf8PathBuf,
    /// Each file's results, with its path from the root.
    results: HashMap<PathBuf, (Utf8PathBuf, File)>,
    /// A file has been saved since the run in hand read the project.
    is_run_stale: bool,
    /// The open documents, each by the name that the editor gives it, with its text.
    buffers: HashMap<PathBuf, (Uri, String)>,
    /// What the editor has been sent for each file, unless that was nothing.
    published: HashMap<PathBuf, (Uri, Vec<Diagnostic>)>,
    /// The first line of the last failure, which is shown only once in a row.
    last_failure: String,
}

impl Contents {
    /// A file's results, if they are about the text that the editor has.
    fn current(&self, path: &Path) -> Option<&File> {
        let (_, file) = self.results.get(path)?;
        self.is_unedited(path, &file.source).then_some(file)
    }

    fn is_unedited(&self, path: &Path, saved: &str) -> bool {
        // An editor hides a byte order mark, and may add a last line break.
        let lines = |text| str::trim_start_matches(text, '\u{feff}').lines();
        self.buffers.get(path).is_none_or(|(_, text)| lines(text).eq(lines(saved)))
    }

    fn uri_of(&self, path: &Path) -> Option<Uri> {
        let open = self.buffers.get(path).map(|(uri, _)| uri.clone());
        open.or_else(|| Url::from_file_path(path).ok()?.as_str().parse().ok())
    }

    fn mutants_in(&self, path: &Path, range: Range) -> Vec<(&Mutant, &File)> {
        let Some(file) = self.current(path) else { return Vec::new() };
        let touches = |own: Range| own.start <= range.end && range.start <= own.end;
        let mut mutants: Vec<&Mutant> =
            undetected(file).filter(|mutant| touches(messages::range(mutant.location))).collect();
        mutants.sort_by_key(|mutant| mutant.location.end.line - mutant.location.start.line);
        mutants.into_iter().map(|mutant| (mutant, file)).collect()
    }

    /// The edit that adds the witness of a mutant in the file at `path`. `None` if its file has unsaved changes.
    fn edit_for(&self, path: &Path, witness: &Witness) -> Option<WorkspaceEdit> {
        let witnesses = [(self.results.get(path)?.0.as_path(), witness)];
        let changes = file_changes(&witnesses, |path| Ok(std::fs::read_to_string(self.root.join(path))?)).ok()?;
        let document = |(path, change): (&Utf8Path, FileChange)| {
            let path = real(self.root.join(path)).ok().filter(|path| self.is_unedited(path, &change.source))?;
            Some((self.uri_of(&path)?, messages::text_edits(&change)))
        };
        Some(WorkspaceEdit::new(changes.into_iter().map(document).collect::<Option<_>>()?))
    }
}

pub fn path_of(uri: &Uri) -> Option<PathBuf> {
    let path = Url::parse(uri.as_str()).ok()?.to_file_path().ok()?;
    Some(real(&path).unwrap_or(path))
}

impl<'a> Board<'a> {
    pub fn new(connection: &'a Connection) -> Self {
        Self { connection, is_on: AtomicBool::new(false), contents: Mutex::default() }
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` means that the editor has closed the document.
    pub fn set_buffer(&self, uri: Uri, text: Option<String>) {
        let Some(path) = path_of(&uri) else { return };
        let mut contents = self.contents();
        match text {
            Some(text) => contents.buffers.insert(path, (uri, text)),
            None => contents.buffers.remove(&path),
        };
        self.publish(&mut contents);
    }

    /// Calls `visit` for each undetected mutant that touches a range of a document, the narrowest first.
    pub fn map_mutants_in<T>(&self, uri: &Uri, range: Range, visit: impl Fn(&Mutant, &File) -> T) -> Vec<T> {
        let contents = self.contents();
        let mutants = path_of(uri).map(|path| contents.mutants_in(&path, range)).unwrap_or_default();
        mutants.into_iter().map(|(mutant, file)| visit(mutant, file)).collect()
    }

    /// The code actions for the mutants that [`Self::map_mutants_in`] would visit.
    pub fn actions_in(&self, uri: &Uri, range: Range) -> Vec<CodeAction> {
        let (contents, Some(path)) = (self.contents(), path_of(uri)) else { return Vec::new() };
        let actions = |(mutant, file): (&Mutant, &File)| {
            messages::actions(mutant, file, uri, mutant.witness.as_ref().and_then(|it| contents.edit_for(&path, it)))
        };
        contents.mutants_in(&path, range).into_iter().flat_map(actions).collect()
    }

    /// Withdraws all results, and ignores those that the run in hand may yet bring.
    pub fn withdraw(&self) {
        let mut contents = self.contents();
        contents.is_run_stale = true;
        contents.results.clear();
        self.publish(&mut contents);
    }

    fn show(&self, state: &RunState) {
        let root = state.discovery.workspace.root();
        let files = assemble(state, None, true).files;
        let mut contents = self.contents();
        if !contents.is_run_stale {
            contents.root = root.to_owned();
            contents.results = files
                .into_iter()
                .filter_map(|(path, file)| Some((real(root.join(&path)).ok()?, (path, file))))
                .collect();
            self.publish(&mut contents);
        }
    }

    /// Sends the diagnostics of each file for which they have changed.
    fn publish(&self, contents: &mut Contents) {
        let paths: BTreeSet<PathBuf> = contents.results.keys().chain(contents.published.keys()).cloned().collect();
        for path in paths {
            let diagnostics: Vec<Diagnostic> =
                contents.current(&path).into_iter().flat_map(undetected).map(messages::diagnostic).collect();
            let earlier = contents.published.remove(&path);
            let Some(uri) = earlier.as_ref().map(|(uri, _)| uri.clone()).or_else(|| contents.uri_of(&path)) else {
                continue;
            };
            if earlier.map(|(_, sent)| sent).unwrap_or_default() != diagnostics {
                self.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(
                    uri.clone(),
                    diagnostics.clone(),
                    None,
                ));
            }
            if !diagnostics.is_empty() {
                contents.published.insert(path, (uri, diagnostics));
            }
        }
    }

    pub fn log(&self, message: &str) {
        self.notify::<LogMessage>(LogMessageParams { typ: MessageType::INFO, message: message.to_owned() });
    }

    /// If the editor has gone, the server's main loop will find that out.
    fn notify<N: notification::Notification>(&self, parameters: N::Params) {
        let _ = self.connection.sender.send(Notification::new(N::METHOD.to_owned(), parameters).into());
    }
}

fn undetected(file: &File) -> impl Iterator<Item = &Mutant> {
    file.mutants.iter().filter(|mutant| mutant.verdict().is_undetected())
}

impl SaveObserver for Board<'_> {
    fn saved(&self, _: &[PathBuf]) {
        self.withdraw();
    }

    fn starting(&self) {
        self.contents().is_run_stale = self.wants_to_stop();
    }

    fn finished(&self, _: &UserRequest, state: &RunState) -> Result<()> {
        self.show(state);
        self.contents().last_failure.clear();
        let score = Tally::of(assemble(state, None, false).mutants()).score();
        self.log(&format!("Mutation score: {}", score.map_or("none".to_owned(), |score| score.to_string())));
        Ok(())
    }

    fn failed(&self, message: &str) {
        self.log(message);
        let summary = message.lines().next().unwrap_or_default();
        if std::mem::replace(&mut self.contents().last_failure, summary.to_owned()) != summary {
            let message = format!("fitcheck has no results: {summary}");
            self.notify::<ShowMessage>(ShowMessageParams { typ: MessageType::WARNING, message });
        }
    }

    fn wants_to_stop(&self) -> bool {
        !self.is_on.load(Ordering::SeqCst)
    }
}

impl Observer for Board<'_> {
    fn stage(&self, verb: &str, what: &str) {
        self.log(&format!("{verb} {what}"));
    }

    fn urgent_ones_judged(&self, state: &RunState, _: &BTreeSet<MutantIndex>) {
        self.show(state);
    }

    fn warn(&self, message: &str) {
        self.log(message);
    }

    fn secrets_found(&self, secrets: &Arc<Secrets>) {
        log::hide(secrets);
    }

    fn checkpoint(&self, state: &RunState) -> Result<()> {
        self.show(state);
        Ok(())
    }
}

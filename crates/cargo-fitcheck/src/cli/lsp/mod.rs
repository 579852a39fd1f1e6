//! `cargo fitcheck lsp`: a language server that shows undetected mutants in the editor.
//!
//! This thread answers the editor. Once the user has turned the server on, a second thread does a run after each save. The
//! two meet in the [`Board`].

mod board;
mod consent;
mod messages;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::thread::{self, Scope, ScopedJoinHandle};

use anyhow::{Context, Result, bail};
use board::{Board, path_of};
use camino::{Utf8Path, Utf8PathBuf};
use clap::ArgMatches;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Notification as _};
use lsp_types::request::{CodeActionRequest, ExecuteCommand, HoverRequest, Request as _};
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, DidChangeTextDocumentParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, ExecuteCommandParams, Hover, HoverContents, HoverParams, MarkupContent, MarkupKind,
    Range, TextDocumentSyncKind, Uri,
};
use serde_json::{Value, from_value, json};

use super::log;
use super::options::Cli;
use super::save_loop::{SaveLoop, SaveObserver};
use crate::project::{Resident, Workspace};

const ENABLE: &str = "fitcheck.enable";
const DISABLE: &str = "fitcheck.disable";
/// A hover shows no more mutants than this.
const MOST_HOVERED: usize = 4;

pub fn serve(args: &[OsString], given: &ArgMatches, cli: &Cli) -> Result<ExitCode> {
    if cli.verbose {
        log::enable();
    }
    let (connection, io_threads) = Connection::stdio();
    let parameters = connection.initialize(json!({
        "textDocumentSync": { "openClose": true, "change": TextDocumentSyncKind::FULL },
        "hoverProvider": true,
        "codeActionProvider": { "codeActionKinds": [CodeActionKind::QUICKFIX, CodeActionKind::SOURCE] },
        "executeCommandProvider": { "commands": [ENABLE, DISABLE] },
    }))?;
    let root: Option<Uri> = parameters["workspaceFolders"][0]["uri"]
        .as_str()
        .or(parameters["rootUri"].as_str())
        .and_then(|uri| uri.parse().ok());
    if let Some(folder) = root.as_ref().and_then(path_of) {
        std::env::set_current_dir(&folder).with_context(|| format!("could not enter {}", folder.display()))?;
    }
    let project = Utf8PathBuf::try_from(std::env::current_dir()?)?;

    let board = Board::new(&connection);
    let follow = || {
        if let Err(error) = follow_saves(args, given, cli, &project, &board) {
            board.failed(&format!("{error:#}"));
        }
    };
    thread::scope(|scope| {
        let mut server = Server { board: &board, project: &project, scope, follow: &follow, follower: None };
        server.turn(parameters["initializationOptions"]["enabled"] == true || consent::is_given(&project));
        let result = server.answer_editor(&connection);
        server.turn(false);
        result
    })?;
    drop(connection);
    io_threads.join()?;
    Ok(ExitCode::SUCCESS)
}

fn follow_saves(args: &[OsString], given: &ArgMatches, cli: &Cli, project: &Utf8Path, board: &Board) -> Result<()> {
    // If cargo fails here, the first run says why, and a later save may mend that.
    let (root, target_dir) = match Workspace::metadata(&cli.cargo) {
        Ok(metadata) => (metadata.workspace_root, metadata.target_directory),
        Err(_) => (project.to_owned(), project.join("target")),
    };
    let outputs = vec![target_dir];
    SaveLoop { resident: Resident::LanguageServer, args, given, cargo: &cli.cargo, root: &root, outputs }
        .follow_saves(board)
}

struct Server<'scope, 'env> {
    board: &'env Board<'env>,
    /// The folder that the editor has opened.
    project: &'env Utf8Path,
    scope: &'scope Scope<'scope, 'env>,
    follow: &'env (dyn Fn() + Sync),
    /// The thread that calls `follow`, while the server is on.
    follower: Option<ScopedJoinHandle<'scope, ()>>,
}

impl Server<'_, '_> {
    fn turn(&mut self, is_on: bool) {
        self.board.is_on.store(is_on, Ordering::SeqCst);
        if is_on {
            // The thread has ended if it could not watch the files.
            self.follower.take_if(|follower| follower.is_finished());
            let follow = self.follow;
            self.follower.get_or_insert_with(|| self.scope.spawn(follow));
        } else {
            self.board.withdraw();
            if let Some(follower) = self.follower.take() {
                follower.join().expect("the thread catches the panics of its runs");
            }
            self.board.log("fitcheck is off for this project, and starts no test");
        }
    }

    /// Returns when the editor has asked the server to end, or has gone.
    fn answer_editor(&mut self, connection: &Connection) -> Result<()> {
        for message in &connection.receiver {
            match message {
                Message::Request(request) if connection.handle_shutdown(&request)? => break,
                Message::Request(request) => connection.sender.send(self.respond(request).into())?,
                Message::Notification(notification) => {
                    if let Err(error) = self.take_in(notification) {
                        self.board.log(&format!("A notification is ignored: {error}"));
                    }
                }
                Message::Response(_) => {}
            }
        }
        Ok(())
    }

    fn take_in(&self, Notification { method, params }: Notification) -> Result<()> {
        match method.as_str() {
            DidOpenTextDocument::METHOD => {
                let DidOpenTextDocumentParams { text_document } = from_value(params)?;
                self.board.set_buffer(text_document.uri, Some(text_document.text));
            }
            DidChangeTextDocument::METHOD => {
                let DidChangeTextDocumentParams { text_document, mut content_changes } = from_value(params)?;
                let text = content_changes.pop().context("it holds no change")?.text;
                self.board.set_buffer(text_document.uri, Some(text));
            }
            DidCloseTextDocument::METHOD => {
                let DidCloseTextDocumentParams { text_document } = from_value(params)?;
                self.board.set_buffer(text_document.uri, None);
            }
            _ => {}
        }
        Ok(())
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let result = match method.as_str() {
            HoverRequest::METHOD => self.hover(params),
            CodeActionRequest::METHOD => self.code_actions(params),
            ExecuteCommand::METHOD => self.execute(params),
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("fitcheck does not offer {method}"),
                );
            }
        };
        match result {
            Ok(value) => Response::new_ok(id, value),
            Err(error) => Response::new_err(id, ErrorCode::RequestFailed as i32, format!("{error:#}")),
        }
    }

    fn hover(&self, params: Value) -> Result<Value> {
        let place = from_value::<HoverParams>(params)?.text_document_position_params;
        let mut texts = self.board.map_mutants_in(
            &place.text_document.uri,
            Range::new(place.position, place.position),
            messages::hover,
        );
        texts.truncate(MOST_HOVERED);
        let contents =
            HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value: texts.join("---\n\n") });
        Ok(json!((!texts.is_empty()).then_some(Hover { contents, range: None })))
    }

    fn code_actions(&self, params: Value) -> Result<Value> {
        let CodeActionParams { text_document, mut range, context, .. } = from_value(params)?;
        // An editor that asks for certain kinds may apply them unseen, for example on each save.
        if self.board.wants_to_stop() && context.only.is_none() {
            let title = "Turn fitcheck on for this project, so that it runs the tests after each save".to_owned();
            let command = Some(lsp_types::Command::new(title.clone(), ENABLE.to_owned(), None));
            let kind = Some(CodeActionKind::SOURCE);
            return Ok(json!([CodeAction { title, kind, command, ..CodeAction::default() }]));
        }
        if context.only.is_some_and(|kinds| !kinds.contains(&CodeActionKind::QUICKFIX)) {
            return Ok(json!([]));
        }
        // The cursor may be anywhere on the mutant's line.
        (range.start.character, range.end.character) = (0, u32::MAX);
        let uri = &text_document.uri;
        Ok(json!(self.board.actions_in(uri, range)))
    }

    fn execute(&mut self, params: Value) -> Result<Value> {
        let is_on = match from_value::<ExecuteCommandParams>(params)?.command.as_str() {
            ENABLE => true,
            DISABLE => false,
            other => bail!("fitcheck has no command `{other}`"),
        };
        self.turn(is_on);
        consent::set(self.project, is_on)?;
        Ok(Value::Null)
    }
}

//! `cargo fitcheck lsp`, as an editor sees it.

use std::io::BufReader;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use url::Url;

use crate::project::{ADULT, Project};

/// No step should come near this.
const PATIENCE: Duration = Duration::from_secs(120);

/// An editor with one open file.
struct Editor<'a> {
    project: &'a Project,
    server: Child,
    input: ChildStdin,
    messages: Receiver<Message>,
    path: &'a str,
    uri: String,
    text: String,
    /// The latest diagnostics of the file.
    diagnostics: Vec<Value>,
    /// The server's log since the last save.
    log: String,
}

impl<'a> Editor<'a> {
    fn open(project: &'a Project, path: &'a str, flags: &str, options: Value) -> Self {
        let mut command = project.fitcheck_command(&format!("lsp {flags}"));
        command.env("XDG_STATE_HOME", project.root.with_file_name("state")).current_dir(project.root.parent().unwrap());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).ok()?).try_for_each(|it| sender.send(it).ok())
        });
        let uri = Url::from_file_path(project.root.join(path)).unwrap().to_string();
        let text = project.read(path);
        let mut editor =
            Self { project, server, input, messages, path, uri, text, diagnostics: Vec::new(), log: String::new() };
        let root = Url::from_file_path(&project.root).unwrap().to_string();
        editor.ask("initialize", json!({ "capabilities": {}, "rootUri": root, "initializationOptions": options }));
        editor.tell("initialized", json!({}));
        let document = json!({ "uri": editor.uri, "languageId": "rust", "version": 1, "text": editor.text });
        editor.tell("textDocument/didOpen", json!({ "textDocument": document }));
        editor
    }

    fn tell(&mut self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.to_owned(), parameters)).write(&mut self.input).unwrap();
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Value {
        Message::from(Request::new(1.into(), method.to_owned(), parameters)).write(&mut self.input).unwrap();
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    /// Takes in one message. Returns the result if the message is a response.
    fn receive(&mut self) -> Option<Value> {
        match self.messages.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no message after:\n{}", self.log)) {
            Message::Response(response) => return Some(json!(response)["result"].take()),
            Message::Notification(Notification { params, .. }) if params["uri"] == self.uri => {
                self.diagnostics = params["diagnostics"].as_array().unwrap().clone();
            }
            Message::Notification(Notification { params, .. }) => self.log += &format!("{}\n", params["message"]),
            Message::Request(_) => {}
        }
        None
    }

    fn wait_for(&mut self, words: &str) {
        while !self.log.contains(words) {
            self.receive();
        }
    }

    fn actions_at(&mut self, range: &Value) -> Vec<Value> {
        let parameters =
            json!({ "textDocument": { "uri": self.uri }, "range": range, "context": { "diagnostics": [] } });
        self.ask("textDocument/codeAction", parameters).as_array().unwrap().clone()
    }

    /// Applies the action on a diagnostic whose title starts with these words. The open buffer is not saved, but any other file is.
    fn apply(&mut self, diagnostic: &Value, title: &str) {
        let fits = |action: &&Value| {
            action["title"].as_str().unwrap().starts_with(title) && action["diagnostics"][0] == *diagnostic
        };
        let actions = self.actions_at(&diagnostic["range"]);
        let action = actions.iter().find(fits).unwrap_or_else(|| panic!("no `{title}` in {actions:?}"));
        let (uri, edits) = action["edit"]["changes"].as_object().unwrap().iter().next().unwrap();
        let insert_into = |text: &mut String| {
            let start = &edits[0]["range"]["start"];
            let [line, column] = ["line", "character"].map(|part| start[part].as_u64().unwrap() as usize);
            let offset = text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column;
            text.insert_str(offset, edits[0]["newText"].as_str().unwrap());
        };
        self.log.clear();
        if *uri != self.uri {
            let path = uri.strip_prefix(self.uri.strip_suffix(self.path).unwrap()).unwrap();
            let mut text = self.project.read(path);
            insert_into(&mut text);
            return std::fs::write(self.project.root.join(path), text).unwrap();
        }
        insert_into(&mut self.text);
        let change =
            json!({ "textDocument": { "uri": self.uri, "version": 2 }, "contentChanges": [{ "text": self.text }] });
        self.tell("textDocument/didChange", change);
    }

    fn save_and_wait(&mut self) {
        self.log.clear();
        std::fs::write(self.project.root.join(self.path), &self.text).unwrap();
        self.wait_for("Mutation score");
    }

    fn has(&self, diagnostic: &Value) -> bool {
        self.diagnostics.iter().any(|other| other["code"] == diagnostic["code"])
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.server.kill();
            return;
        }
        self.ask("shutdown", Value::Null);
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
fn in_the_shop_a_survivor_goes_once_its_code_action_is_applied_and_saved() {
    let project = Project::named("a shop").with("Cargo.toml", include_str!("../../../../examples/shop/Cargo.toml"));
    let project = project.with("src/lib.rs", include_str!("../../../../examples/shop/src/lib.rs"));
    let project = project.with("tests/shop.rs", include_str!("../../../../examples/shop/tests/shop.rs"));
    let mut editor = Editor::open(&project, "src/lib.rs", "--explain-unconfined", json!({ "enabled": true }));
    editor.wait_for("Mutation score");
    let [tested, .., skipped] = &editor.diagnostics.clone()[..] else { panic!("the shop has survivors") };
    let place = json!({ "textDocument": { "uri": editor.uri }, "position": tested["range"]["start"] });
    let hover = editor.ask("textDocument/hover", place.clone())["contents"]["value"].to_string();
    assert!(
        hover.contains("```diff") && hover.contains("#[test]") && hover.contains(tested["code"].as_str().unwrap()),
        "{hover}"
    );

    editor.apply(tested, "Add the test");
    editor.wait_for("Mutation score");
    assert!(!editor.has(tested) && editor.has(skipped));
    assert_eq!(project.read("tests/shop.rs").matches("#[test]").count(), 4);

    editor.apply(skipped, "Skip, because it is not worth");
    assert_eq!(
        (editor.ask("textDocument/hover", place), editor.diagnostics.len()),
        (Value::Null, 0),
        "the results are stale"
    );
    editor.save_and_wait();
    assert!(!editor.has(skipped) && !editor.diagnostics.is_empty());
}

#[test]
fn nothing_is_started_until_the_user_has_turned_the_server_on_for_the_project() {
    let project = Project::library(ADULT);
    let start = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 0, "character": 0 } });
    let open = || Editor::open(&project, "src/lib.rs", "--no-explain --no-doc", Value::Null);
    {
        let mut editor = open();
        let context = json!({ "diagnostics": [], "only": ["source.organizeImports"] });
        let on_save = json!({ "textDocument": { "uri": editor.uri }, "range": start, "context": context });
        assert_eq!(editor.ask("textDocument/codeAction", on_save), json!([]));
        let command = editor.actions_at(&start)[0]["command"].clone();
        assert!(editor.log.contains("is off") && !project.root.join("target").exists());
        editor.ask("workspace/executeCommand", command);
        editor.wait_for("Mutation score");
        assert!(!editor.diagnostics.is_empty());
    }
    {
        let mut editor = open();
        editor.wait_for("Mutation score");
        editor.ask("workspace/executeCommand", json!({ "command": "fitcheck.disable" }));
        assert!(editor.diagnostics.is_empty());
    }
    open().wait_for("is off");
}

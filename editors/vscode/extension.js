// Starts `cargo fitcheck lsp` for Rust files. The server does all the work, and also offers the two commands.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
function activate() {
  /** @type {string[]} */
  const further = workspace.getConfiguration("fitcheck").get("arguments", []);
  // The program is started without cargo, which would obey the project's choice of toolchain before the user has agreed to anything.
  const server = { command: "cargo-fitcheck", args: ["lsp", ...further] };
  const documentSelector = [{ scheme: "file", language: "rust" }];
  client = new LanguageClient("fitcheck", "fitcheck", server, { documentSelector });
  return client.start();
}

/** @returns {Promise<void> | undefined} */
function deactivate() {
  return client?.stop();
}

module.exports = { activate, deactivate };

//! The values that must not be shown or stored: those from the environment, from build scripts, and from files that
//! git ignores. This module looks for the values in text. `weave/private.rs` finds the code that yields them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use fitcheck_source::sources::Sources;
use fitcheck_source::syntax::{Code, Kind};
use fitcheck_source::weave::PrivateInputs;

use crate::build::WovenBuild;
use crate::project::Ignored;

/// A shorter value is not treated as a secret, since it would turn up in ordinary text by chance.
const SHORTEST: usize = 8;
/// This lower bound applies if a variable's name has one of the `SECRET_WORDS`, or if the build compiles its value in.
const SHORTEST_OF_A_KNOWN_SECRET: usize = 4;
const SECRET_WORDS: [&str; 7] = ["TOKEN", "KEY", "SECRET", "PASS", "CREDENTIAL", "AUTH", "PRIVATE"];
/// The starts of the names of variables that only describe the toolchain or the terminal.
const PUBLIC_VARIABLES: [&str; 6] = ["CARGO", "RUST", "LANG", "LC_", "TERM", "COLORTERM"];
/// Parts of the names of files that hold local settings.
const SETTINGS_WORDS: [&str; 2] = ["ENV", "LOCAL"];
/// A larger file is data, and not a place for secrets.
const LARGEST_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Secrets {
    /// Each value, with what is shown in its place.
    values: Vec<(String, String)>,
    finder: AhoCorasick,
    /// Every stretch of a value that looks random, in lower case. See [`Self::redact_fragments`].
    fragments: HashSet<[u8; SHORTEST]>,
    pub inputs: PrivateInputs,
    /// How the project uses a secret, if it names a secret's variable or reads a private file. A test could then print
    /// the secret in a form that no search finds, such as Base64. The text is a clause that can follow "because".
    pub use_by_project: Option<String>,
}

/// Gathers values, each with the name of its origin.
#[derive(Default)]
struct Found {
    origins: BTreeMap<String, String>,
    /// Each value that came from a variable, with that variable's name. Several variables may have one value.
    variables: Vec<(String, String)>,
}

impl Secrets {
    /// The secrets that are known before any build. `configured` are the variables that cargo's configuration adds.
    pub fn of_project(sources: &Sources, configured: BTreeMap<String, String>) -> Self {
        let mut found = Found::default();
        let mut inputs = PrivateInputs::default();
        let inherited =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        for (name, value) in inherited.chain(configured) {
            let is_known_secret = SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word));
            let quoted = format!("env!(\"{name}\"");
            let is_compiled_in =
                !name.starts_with("CARGO") && sources.iter().any(|(_, file)| file.code.text().contains(&quoted));
            if is_known_secret || is_compiled_in {
                found.add_variable(&name, &value, SHORTEST_OF_A_KNOWN_SECRET);
            } else if !PUBLIC_VARIABLES.iter().any(|start| name.starts_with(start)) {
                found.add_variable(&name, &value, SHORTEST);
            }
        }
        for (_, file) in sources.iter().filter(|(_, file)| file.is_private) {
            found.add_rust(file.path.as_str(), &file.code);
            inputs.add_items(&file.code);
        }
        // A macro may read a file such as `.env` without telling the compiler, and so may a test that is not traced.
        let folders =
            sources.crates.iter().map(|target| sources.root.join(&target.package_dir)).chain([sources.root.clone()]);
        let folders: BTreeSet<_> = folders.collect();
        let entries = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let is_telling = |name: String| SECRET_WORDS.iter().chain(&SETTINGS_WORDS).any(|word| name.contains(word));
        let settings = entries.filter(|entry| is_telling(entry.file_name().to_string_lossy().to_uppercase()));
        let from_variables = Self::new(found, inputs, sources);
        let private_source = sources.iter().find(|(_, file)| file.is_private);
        let use_of_source = private_source.map(|(_, file)| format!("the build reads {}, which git ignores", file.path));
        let use_by_project = from_variables.use_by_project.clone().or(use_of_source);
        let settings: Vec<PathBuf> = settings.map(|entry| entry.path()).collect();
        Self { use_by_project, ..from_variables.with_files(&settings, sources) }
    }

    /// Adds the secrets that a build has read, and those that its scripts have made.
    pub fn with_build(&self, build: &WovenBuild, sources: &Sources) -> Self {
        let mut found = self.found();
        let mut inputs = self.inputs.clone();
        let (files, variables) = build.generated();
        for (name, value) in variables {
            found.add_variable(name, value, SHORTEST);
        }
        for path in &files {
            found.add_file(path, &mut inputs);
        }
        let included = build.included().into_iter().filter(|path| !files.contains(&path));
        let mut with_generated = Self::new(found, inputs, sources);
        with_generated.use_by_project = self.use_by_project.clone().or(with_generated.use_by_project);
        with_generated.with_files(&included.collect::<Vec<_>>(), sources)
    }

    /// Adds the contents of those files that git ignores, or that are the user's own settings.
    pub fn with_files(&self, paths: &[PathBuf], sources: &Sources) -> Self {
        let mut ignored = Ignored::around(&sources.root);
        let mut is_private = |path: &PathBuf| {
            path.is_file() && if ignored.is_in_project(path) { ignored.contains(path) } else { is_users_setting(path) }
        };
        let private_files: Vec<&PathBuf> = paths.iter().filter(|path| is_private(path)).collect();
        let Some(first) = private_files.first() else { return self.clone() };
        let use_of_file = format!("the build or a test reads the private file {}", first.display());
        let mut found = self.found();
        let mut inputs = self.inputs.clone();
        for path in private_files {
            found.add_file(path, &mut inputs);
        }
        Self { use_by_project: self.use_by_project.clone().or(Some(use_of_file)), ..Self::new(found, inputs, sources) }
    }

    fn found(&self) -> Found {
        Found { origins: self.values.iter().cloned().collect(), variables: Vec::new() }
    }

    /// Leaves out each value that stands in the project's own source, since that value is no secret.
    fn new(found: Found, inputs: PrivateInputs, sources: &Sources) -> Self {
        let candidates: Vec<(String, String)> = found.origins.into_iter().collect();
        let any_candidate = finder(&candidates, MatchKind::Standard);
        let mut is_public = vec![false; candidates.len()];
        for (_, file) in sources.iter().filter(|(_, file)| !file.is_private) {
            for occurrence in any_candidate.find_overlapping_iter(file.code.text()) {
                is_public[occurrence.pattern()] = true;
            }
        }
        let private = candidates.into_iter().zip(is_public).filter(|(_, is_public)| !is_public);
        let values: Vec<(String, String)> = private.map(|(value, _)| value).collect();
        let stretches = values.iter().flat_map(|(value, _)| value.as_bytes().windows(SHORTEST));
        let fragments = stretches.filter(|stretch| looks_random(stretch)).map(lower_case).collect();
        let finder = finder(&values, MatchKind::LeftmostLongest);
        let is_named_in_source = |name: &str| {
            let quoted = format!("\"{name}\"");
            sources.iter().any(|(_, file)| file.code.text().contains(&quoted))
        };
        let used = found.variables.iter().find(|(value, name)| finder.is_match(value) && is_named_in_source(name));
        let use_by_project = used.map(|(_, name)| format!("the source names the variable {name}"));
        Self { finder, fragments, values, inputs, use_by_project }
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.finder.is_match(text)
    }

    pub fn redact(&self, text: &str) -> String {
        let origins: Vec<&String> = self.values.iter().map(|(_, origin)| origin).collect();
        if self.are_in(text) { self.finder.replace_all(text, &origins) } else { text.to_owned() }
    }

    /// Like [`Self::redact`], but also hides parts of secrets. A mutant may cut a secret short, or fail to mask a part of
    /// it, before a test prints it.
    pub fn redact_fragments(&self, text: &str) -> String {
        let text = self.redact(text);
        let mut is_hidden = vec![false; text.len()];
        for (start, stretch) in text.as_bytes().windows(SHORTEST).enumerate() {
            if self.fragments.contains(&lower_case(stretch)) {
                is_hidden[start..start + SHORTEST].fill(true);
            }
        }
        text.char_indices().map(|(at, character)| if is_hidden[at] { '*' } else { character }).collect()
    }
}

/// Whether some letters and digits look like a part of a token, and not like a word or a number.
fn looks_random(stretch: &[u8]) -> bool {
    let kinds = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    // A word may start with a capital.
    let kinds_present = kinds.iter().filter(|is_kind| stretch[1..].iter().any(is_kind)).count();
    stretch.iter().all(u8::is_ascii_alphanumeric) && kinds_present > 1
}

fn lower_case(stretch: &[u8]) -> [u8; SHORTEST] {
    std::array::from_fn(|at| stretch[at].to_ascii_lowercase())
}

/// Whether a file is hidden in the home folder, as credentials are. Cargo's packages and rustup's toolchains do not count.
fn is_users_setting(path: &Path) -> bool {
    let inner = std::env::home_dir().and_then(|home| Some(path.strip_prefix(home).ok()?.to_owned()));
    inner.is_some_and(|path| {
        path.to_string_lossy().starts_with('.') && !path.starts_with(".cargo") && !path.starts_with(".rustup")
    })
}

fn finder(values: &[(String, String)], kind: MatchKind) -> AhoCorasick {
    let patterns = values.iter().map(|(value, _)| value);
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        // The default, a DFA, takes far longer to build, and this is built anew for each secret that is found.
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .match_kind(kind)
        .build(patterns)
        .expect("the values are far below the finder's limits")
}

impl Found {
    /// Adds a value. It is also added as `Debug` would show its text and its bytes.
    fn add(&mut self, origin: &str, value: &str, shortest: usize) {
        if value.len() >= shortest {
            let bytes = format!("{:?}", value.as_bytes());
            for form in [value.to_owned(), value.escape_debug().to_string(), bytes.trim_matches(['[', ']']).to_owned()]
            {
                self.origins.entry(form).or_insert_with(|| format!("[from {origin}]"));
            }
        }
    }

    fn add_variable(&mut self, name: &str, value: &str, shortest: usize) {
        // A path that exists is no secret, because messages must be able to name files and folders.
        let is_place = |path: PathBuf| path.is_absolute() && path.exists();
        if value.contains("://") || !std::env::split_paths(value).any(is_place) {
            self.variables.push((value.to_owned(), name.to_owned()));
            self.add_text(&format!("${name}"), value, shortest);
            // A token often starts with its kind, as in `ghp_…`.
            let pieces =
                value.split(|c: char| !c.is_alphanumeric()).filter(|piece| !piece.chars().all(char::is_alphabetic));
            for piece in pieces {
                self.add(&format!("${name}"), piece, SHORTEST);
            }
        }
    }

    /// Adds the whole text, and each of its parts that could be a secret by itself, such as the password in a URL.
    fn add_text(&mut self, origin: &str, text: &str, shortest: usize) {
        self.add(origin, text.trim(), shortest);
        for line in text.lines() {
            let value = line.split_once('=').map_or(line, |(_, value)| value);
            self.add(origin, value.trim().trim_matches(['"', '\'']), SHORTEST);
            let password = value.rsplit_once('@').and_then(|(before, _)| before.rsplit_once(':'));
            if let Some((_, password)) = password {
                self.add(origin, password, SHORTEST_OF_A_KNOWN_SECRET);
            }
            // A plain word is hardly a secret, and messages are full of those.
            let parts = value.split(|c: char| c.is_whitespace() || "\"'=,;:@&".contains(c));
            for part in parts.filter(|part| !part.chars().all(char::is_alphabetic)) {
                self.add(origin, part, SHORTEST);
            }
        }
    }

    fn add_rust(&mut self, origin: &str, code: &Code) {
        for at in (0..code.tokens().len()).filter(|&at| code.kind(at) == Some(Kind::Literal)) {
            self.add_text(origin, code.word(at).split('"').nth(1).unwrap_or(code.word(at)), SHORTEST);
        }
    }

    fn add_file(&mut self, path: &Path, inputs: &mut PrivateInputs) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if path.metadata().is_ok_and(|metadata| metadata.len() <= LARGEST_FILE_BYTES)
            && let Ok(text) = std::fs::read_to_string(path)
        {
            match name.ends_with(".rs").then(|| Code::new(text.clone())) {
                Some(Ok(code)) => {
                    self.add_rust(&name, &code);
                    inputs.add_items(&code);
                }
                _ => self.add_text(&name, &text, SHORTEST_OF_A_KNOWN_SECRET),
            }
        }
        inputs.file_names.insert(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_its_password_and_its_bytes_are_hidden_unless_the_source_shows_them() {
        let mut found = Found::default();
        found.add_variable("DB", "postgres://app:hunter2@db.test/shop", SHORTEST);
        found.add_variable("CACHE", "redis://:swordfish@cache.test", SHORTEST);
        found.add_variable("MODE", "development", SHORTEST);
        found.add_text(".env", "SHORT=1\nAPI=\"abc-123-xyz\"\n", SHORTEST);
        let secrets =
            Secrets::new(found, PrivateInputs::default(), &Sources::of_text("const A: &str = \"development\";"));
        assert_eq!(secrets.redact("development hunter2 abc-123-xyz 1"), "development [from $DB] [from .env] 1");
        assert!(secrets.are_in(&format!("{:?}", b"<hunter2>")) && secrets.are_in("swordfish"));
    }

    #[test]
    fn a_part_of_a_token_is_hidden_in_stored_output_but_a_word_from_a_secret_is_not() {
        let mut found = Found::default();
        found.add_variable("TOKEN", "k9Xw2mQ7pLz4RtB8", SHORTEST);
        found.add_variable("GREETING", "Welcome-everybody", SHORTEST);
        let secrets = Secrets::new(found, PrivateInputs::default(), &Sources::of_text(""));
        assert_eq!(secrets.redact_fragments("é left: \"9XW2MQ7PL…\", verybody"), "é left: \"*********…\", verybody");
    }
}

//! What `cargo fitcheck` asks of the properties in a test program, and what they answer. Both sides use this file.
//!
//! Each message is a file in the folder that [`VARIABLE`] names. A line of it holds a field's name and its value.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;
use std::{fs, io};

use crate::run::token;

/// The variable that holds the folder's path. Its number rises whenever a message changes, so a program that holds this text
/// can be driven.
pub const VARIABLE: &str = "FITCHECK_DRIVER_1";
/// The file to which [`Task::Survey`] adds a line after each case. Code under test may add lines of its own.
pub const LOG: &str = "log";
const REQUEST: &str = "request";
const ANSWER: &str = "answer-";
/// The file that a property has from its start until it has answered.
pub(super) const UNFINISHED: &str = "unfinished-";

/// The choices of one case, with the key of its property.
pub type Case = (String, Vec<i128>);

/// What each property is to do, after its examples and its saved failures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// Run the request's cases, and then search for a failure. Coverage guides the search, if the program was built for that.
    Search {
        /// The seed of the search.
        seed: u64,
        /// How long the search may take.
        time: Duration,
        /// The factor by which the property's size is raised, unless its own settings give one.
        size_factor: usize,
    },
    /// Run only the request's cases, and shrink nothing.
    Replay,
    /// Shrink the request's case in a child process, because it crashes or hangs.
    Isolate,
    /// Run this many of the smallest cases and then some random ones, and write each to the [`LOG`].
    Survey(u64),
}

/// A task for all the properties of one test.
#[derive(Debug, PartialEq)]
pub struct Request {
    /// What to do.
    pub task: Task,
    /// The cases to do it with.
    pub cases: Vec<Case>,
}

/// What one property has done.
#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    /// The key that starts the property's replay tokens.
    pub key: String,
    /// How many cases have run.
    pub cases: u64,
    /// How many of those were not discarded.
    pub passed: u64,
    /// How many features of coverage the cases have had.
    pub features: usize,
    /// How many of those the request's own cases lacked.
    pub new_features: usize,
    /// Whether every possible input has been tried.
    pub is_proved: bool,
    /// Cases that together have all the features.
    pub corpus: Vec<Vec<i128>>,
    /// The report, if the property has failed. It is empty otherwise.
    pub report: String,
    /// The shrunk case, if a case has failed.
    pub failure: Option<Shrunk>,
}

/// A failing case, after shrinking.
#[derive(Debug, Default, PartialEq)]
pub struct Shrunk {
    /// The case's choices.
    pub choices: Vec<i128>,
    /// The input, as lines of `name = value`.
    pub input: String,
    /// How often the case must run to be nearly sure to fail.
    pub tries: u32,
    /// The file in which to save the case, relative to the package's folder. It is empty if the case is not to be saved.
    pub path: String,
}

/// A property that was still running when its process ended.
///
/// Its file starts with a 64-bit number, which is 1 more than the number of choices, or 0. The choices follow, in little-endian form.
#[derive(Debug, PartialEq)]
pub struct Unfinished {
    /// The case that had started last, if that is known.
    pub case: Option<Case>,
}

impl Unfinished {
    /// Looks for such a property in the folder.
    pub fn receive(folder: &Path) -> io::Result<Option<Self>> {
        let Some((key, bytes)) = files_starting_with(UNFINISHED, folder)?.pop() else { return Ok(None) };
        let choices = bytes.split_first_chunk().and_then(|(&count, rest)| {
            let count = usize::try_from(u64::from_ne_bytes(count).checked_sub(1)?).ok()?;
            rest.chunks(16).take(count).map(|bytes| bytes.try_into().ok().map(i128::from_le_bytes)).collect()
        });
        Ok(Some(Self { case: choices.map(|choices| (key, choices)) }))
    }
}

/// Returns the rest of the name, and the contents, of each such file.
fn files_starting_with(start: &str, folder: &Path) -> io::Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(rest) = entry.file_name().to_string_lossy().strip_prefix(start) {
            files.push((rest.to_owned(), fs::read(entry.path())?));
        }
    }
    Ok(files)
}

impl Request {
    /// Empties the folder, and writes the request there.
    pub fn send(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        for entry in fs::read_dir(folder)? {
            fs::remove_file(entry?.path())?;
        }
        let mut fields = Fields::default();
        match self.task {
            Task::Search { seed, time, size_factor } => {
                fields.add("task", "search").add("seed", seed).add("micros", time.as_micros()).add("size", size_factor)
            }
            Task::Replay => fields.add("task", "replay"),
            Task::Isolate => fields.add("task", "isolate"),
            Task::Survey(smallest) => fields.add("task", "survey").add("smallest", smallest),
        };
        for case in &self.cases {
            fields.add("case", case_to_text(case));
        }
        fs::write(folder.join(REQUEST), fields.0)
    }

    pub(super) fn receive(folder: &Path) -> Option<Self> {
        let fields = Fields(fs::read_to_string(folder.join(REQUEST)).ok()?);
        let task = match fields.get::<String>("task")?.as_str() {
            "search" => Task::Search {
                seed: fields.get("seed")?,
                time: Duration::from_micros(fields.get("micros")?),
                size_factor: fields.get("size")?,
            },
            "replay" => Task::Replay,
            "isolate" => Task::Isolate,
            _ => Task::Survey(fields.get("smallest")?),
        };
        Some(Self { task, cases: fields.all("case").filter_map(|text| case_from_text(&text)).collect() })
    }
}

impl Answer {
    pub(super) fn send(&self, folder: &Path) -> io::Result<()> {
        let mut fields = Fields::default();
        fields
            .add("key", &self.key)
            .add("cases", self.cases)
            .add("passed", self.passed)
            .add("features", self.features)
            .add("new", self.new_features);
        fields.add("proved", self.is_proved).add("report", &self.report);
        for choices in &self.corpus {
            fields.add("kept", token::encode(choices));
        }
        if let Some(Shrunk { choices, input, tries, path }) = &self.failure {
            fields.add("choices", token::encode(choices)).add("input", input).add("tries", tries).add("path", path);
        }
        fs::write(folder.join(format!("{ANSWER}{}", self.key)), fields.0)?;
        fs::remove_file(folder.join(format!("{UNFINISHED}{}", self.key)))
    }

    /// Returns the answers in the folder. A test that has no property gives none.
    pub fn receive_all(folder: &Path) -> io::Result<Vec<Self>> {
        let files = files_starting_with(ANSWER, folder)?;
        Ok(files.iter().filter_map(|(_, bytes)| Self::of(&Fields(String::from_utf8_lossy(bytes).into()))).collect())
    }

    fn of(fields: &Fields) -> Option<Self> {
        let failure = || {
            let choices = token::decode(&fields.get::<String>("choices")?)?;
            Some(Shrunk {
                choices,
                input: fields.get("input")?,
                tries: fields.get("tries")?,
                path: fields.get("path")?,
            })
        };
        Some(Self {
            key: fields.get("key")?,
            cases: fields.get("cases")?,
            passed: fields.get("passed")?,
            features: fields.get("features")?,
            new_features: fields.get("new")?,
            is_proved: fields.get("proved")?,
            corpus: fields.all("kept").filter_map(|text| token::decode(&text)).collect(),
            report: fields.get("report")?,
            failure: failure(),
        })
    }
}

/// Writes a case as `FITCHECK_REPLAY` holds it.
pub fn case_to_text((key, choices): &Case) -> String {
    format!("{key}:{}", token::encode(choices))
}

/// Reads what [`case_to_text`] wrote.
pub fn case_from_text(text: &str) -> Option<Case> {
    let (key, choices) = text.split_once(':')?;
    Some((key.to_owned(), token::decode(choices)?))
}

/// The text of a message. In a value, `%` and the end of a line are written as in a URL.
#[derive(Default)]
struct Fields(String);

impl Fields {
    fn add(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.0 += &format!("{name} {}\n", value.to_string().replace('%', "%25").replace('\n', "%0A"));
        self
    }

    fn all(&self, name: &str) -> impl Iterator<Item = String> {
        let values = self.0.split('\n').filter_map(move |line| line.strip_prefix(name)?.strip_prefix(' '));
        values.map(|value| value.replace("%0A", "\n").replace("%25", "%"))
    }

    fn get<T: FromStr>(&self, name: &str) -> Option<T> {
        self.all(name).next()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Runner, any};

    #[test]
    fn any_message_arrives_as_it_was_sent() {
        let folder = tempfile::tempdir().unwrap();
        let arrives = |(text, choices): (String, Vec<i128>)| {
            let task = Task::Search { seed: 7, time: Duration::from_millis(5), size_factor: 4 };
            let request = Request { task, cases: vec![("ab".into(), choices.clone())] };
            request.send(folder.path()).unwrap();
            let failure = Some(Shrunk {
                choices: choices.clone(),
                input: format!("%0A\r\n{text}"),
                tries: 3,
                path: String::new(),
            });
            let answer = Answer { key: "ab".into(), corpus: vec![choices], report: text, failure, ..Answer::default() };
            fs::write(folder.path().join(format!("{UNFINISHED}ab")), "").unwrap();
            assert_eq!(Unfinished::receive(folder.path()).unwrap(), Some(Unfinished { case: None }));
            answer.send(folder.path()).unwrap();
            assert_eq!(Unfinished::receive(folder.path()).unwrap(), None);
            Request::receive(folder.path()) == Some(request) && Answer::receive_all(folder.path()).unwrap() == [answer]
        };
        Runner::new().seed(1).cases(100).run(any(), arrives).unwrap();
    }
}

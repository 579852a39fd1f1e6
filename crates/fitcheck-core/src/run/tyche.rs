//! Writes a run's cases as JSON lines, in the format that the viewer Tyche reads.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::case::Stop;
use super::labels::Marks;

/// One case, after it has run.
pub struct Observed<'a> {
    pub input: &'a str,
    pub result: &'a Result<(), Stop>,
    pub marks: &'a Marks,
    /// How the case was made, as in "at random".
    pub origin: &'a str,
    pub time: Duration,
}

pub struct TycheFile {
    file: BufWriter<File>,
    property: String,
    /// When the run started, in seconds since 1970. Tyche groups cases by this.
    start: f64,
}

impl TycheFile {
    /// Opens the file to add a run to it.
    pub fn open(path: &Path, property: &str) -> io::Result<Self> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let file = BufWriter::new(File::options().append(true).create(true).open(path)?);
        let start = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        Ok(Self { file, property: quoted(property), start })
    }

    pub fn write(&mut self, Observed { input, result, marks, origin, time }: Observed) -> io::Result<()> {
        let (status, reason) = match result {
            Ok(()) => ("passed", String::new()),
            Err(Stop::Discard(discard)) => ("gave_up", format!("discarded {discard}")),
            Err(Stop::Fault(fault) | Stop::GeneratorFault(fault)) => ("failed", fault.to_string()),
        };
        let labels =
            marks.labels.iter().filter(|label| label.applies).map(|label| format!("{}:\"\"", quoted(&label.label)));
        let score = marks.score.filter(|score| score.is_finite()).map(|score| format!("\"target\":{score}"));
        let fields = [
            ("type", quoted("test_case")),
            ("run_start", self.start.to_string()),
            ("property", self.property.clone()),
            ("status", quoted(status)),
            ("status_reason", quoted(&reason)),
            ("representation", quoted(input)),
            ("arguments", "{}".to_owned()),
            ("how_generated", quoted(origin)),
            ("features", format!("{{{}}}", labels.chain(score).collect::<Vec<_>>().join(","))),
            ("coverage", "null".to_owned()),
            ("timing", format!("{{\"execute:test\":{}}}", time.as_secs_f64())),
            ("metadata", "{}".to_owned()),
        ];
        let line = format!("{{{}}}\n", fields.map(|(name, value)| format!("\"{name}\":{value}")).join(","));
        self.file.write_all(line.as_bytes())
    }
}

/// Writes text as a JSON string. A JSON library would lengthen the build of every project that uses this one.
fn quoted(text: &str) -> String {
    let escape =
        |c: char| if c < ' ' || c == '"' || c == '\\' { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

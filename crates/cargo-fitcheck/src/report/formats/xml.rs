//! Helpers for the XML formats, which come from the world of Java.

use std::io;

use anyhow::Result;
use camino::Utf8Path;
use quick_xml::events::{BytesDecl, Event};

use crate::text::printable;

pub type XmlWriter = quick_xml::Writer<Vec<u8>>;

/// A whole XML document, whose root element is written by `write_root`.
pub fn document(write_root: impl FnOnce(&mut XmlWriter) -> io::Result<()>) -> Result<String> {
    let mut writer = XmlWriter::new_with_indent(Vec::new(), ' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    write_root(&mut writer)?;
    Ok(String::from_utf8(writer.into_inner())? + "\n")
}

/// Replaces the characters that XML cannot hold even when escaped: most control characters, U+FFFE and U+FFFF.
///
/// The writer escapes characters such as `<` by itself.
pub fn legal_text(text: &str) -> String {
    let lines: Vec<String> = text.lines().map(printable).collect();
    lines.join("\n").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// The name of the Java class that stands for a file, without its package: `src/old.v2.rs` gives `old_v2`.
pub fn class_name(path: &Utf8Path) -> String {
    path.file_stem().unwrap_or_default().replace('.', "_")
}

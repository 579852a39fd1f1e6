//! All of `report.json`, as YAML.

use anyhow::Result;

use super::Format;
use crate::report::Report;

pub const FORMAT: Format =
    Format { name: "yaml", aliases: &[], file_name: "report.yaml", reader: "tools that read YAML", render };

fn render(report: &Report) -> Result<Option<String>> {
    // Every string is quoted, because parsers disagree on whether bare words such as `no`, `<<` and `1e3` are strings.
    let options = serde_saphyr::ser_options! { quote_all: true, prefer_block_scalars: false };
    Ok(Some(serde_saphyr::to_string_with_options(report, options)?))
}

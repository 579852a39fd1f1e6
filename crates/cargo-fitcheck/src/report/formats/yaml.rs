//! All of `report.json`, as YAML.

use anyhow::Result;

use crate::report::Report;

pub fn render(report: &Report) -> Result<String> {
    // Readers disagree on which bare words are text: `no`, `<<`, `1e3`.
    Ok(serde_saphyr::to_string_with_options(
        report,
        serde_saphyr::ser_options! { quote_all: true, prefer_block_scalars: false },
    )?)
}

//! Describes an edit of a test in terms that outlast changes elsewhere in its file, and finds its place again.

use fitcheck_judge::TestEdit;
use fitcheck_source::digest::Digest;
use fitcheck_source::outline::Body;
use fitcheck_source::sources::{FileId, Sources};
use fitcheck_source::syntax::{Span, Splice};

pub fn anchored(sources: &Sources, body: &Body, edit: Splice) -> TestEdit {
    let (file, start) = (&sources[body.file], body.span.start);
    TestEdit {
        file: file.path.to_string(),
        function_key: body.key.0,
        text_digest: Digest::of(&file.code.text()[start..body.span.end.max(edit.span.end)]).0,
        range: edit.span.start - start..edit.span.end - start,
        replacement: edit.text,
    }
}

/// The file and the span of an edit in the present source. `None` if its test has changed in any way.
pub fn locate(sources: &Sources, bodies: &[Body], edit: &TestEdit) -> Option<(FileId, Span)> {
    let file = sources.find(edit.file.as_str().into())?;
    let body = bodies.iter().find(|body| body.file == file && body.key.0 == edit.function_key)?;
    let span = Span::new(edit.range.start, edit.range.end).moved(body.span.start);
    let text = sources[file].code.text().get(body.span.start..body.span.end.max(span.end))?;
    (Digest::of(text).0 == edit.text_digest).then_some((file, span))
}

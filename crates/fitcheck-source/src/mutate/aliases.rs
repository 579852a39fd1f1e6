//! Names a mutant as cargo-mutants would, so that patterns written for that tool match here too.

use super::{Mutant, Operator, Scope, ScopeKind};
use crate::sources::SourceFile;
use crate::syntax::{Code, Lines, Span};

/// A name such as `src/lib.rs:3:7: replace + with - in add`. A mutant that cargo-mutants does not make is named in the
/// same manner.
pub fn cargo_mutants_name(file: &SourceFile, lines: &Lines, scope: &Scope, mutant: &Mutant) -> String {
    let code = &file.code;
    let function = &scope.written_name;
    // Any splices before the last only add brackets.
    let edit = &mutant.splices[mutant.splices.len() - 1];
    let old = code.one_line(edit.span, []);
    let new = edit.text.trim();
    let change = match (mutant.operator, &scope.kind) {
        (Operator::Body | Operator::BodyPanic, ScopeKind::Function(details)) => {
            let signature = format!("{function} {}", code.one_line(details.result, []));
            format!("replace {} with {}", signature.trim_end(), if new.is_empty() { "()" } else { new })
        }
        (Operator::Guard, _) => format!("replace match guard {old} with {new} in {function}"),
        (Operator::DeleteArm, _) => {
            format!("delete match arm {} in {function}", old.split("=>").next().unwrap_or(&old).trim())
        }
        (Operator::DeleteField, _) => {
            let field = code.word(code.index_at(edit.span.start));
            let owner = struct_name(code, edit.span);
            format!("delete field {field} from struct {owner} expression in {function}")
        }
        _ if new.is_empty() => format!("delete {old} in {function}"),
        _ => format!("replace {old} with {new} in {function}"),
    };
    let start = edit.span.start;
    format!("{}:{}:{}: {change}", file.path, lines.line(start), lines.column(start))
}

/// The name of the struct in the expression that holds `field`.
fn struct_name(code: &Code, field: Span) -> &str {
    let first = code.index_at(field.start);
    (0..first).rev().find(|&open| code.skip(open) > first).map_or("", |open| code.word_before(open, 1))
}

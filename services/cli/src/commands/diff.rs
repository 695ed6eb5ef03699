//! The difference between two definitions of a job.

use anyhow::Result;
use cronjet_events::job::JobSpec;
use similar::{ChangeTag, TextDiff};

use crate::output::{BAD, FAINT, GOOD, Out, styled};

const CONTEXT_LINES: usize = 2;

pub(super) fn print(out: &mut Out, before: &JobSpec, after: &JobSpec) -> Result<()> {
    let (before, after) = (serde_saphyr::to_string(before)?, serde_saphyr::to_string(after)?);
    let diff = TextDiff::from_lines(&before, &after);
    for (index, hunk) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        if index > 0 {
            out.line([styled(FAINT, "      ...")])?;
        }
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let style = match change.tag() {
                ChangeTag::Delete => BAD,
                ChangeTag::Insert => GOOD,
                ChangeTag::Equal => FAINT,
            };
            out.line([styled(style, format_args!("    {} {}", change.tag(), change.value().trim_end_matches('\n')))])?;
        }
    }
    Ok(())
}

/// The top-level keys whose values differ.
pub(super) fn changed_keys(before: &JobSpec, after: &JobSpec) -> Vec<String> {
    let (before, after) = (serde_json::json!(before), serde_json::json!(after));
    let keys = [&before, &after].into_iter().filter_map(|spec| spec.as_object()).flat_map(|spec| spec.keys());
    let changed: std::collections::BTreeSet<_> = keys.filter(|key| before[key] != after[key]).cloned().collect();
    changed.into_iter().collect()
}

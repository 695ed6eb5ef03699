//! Every snapshot is the fold of the journal up to it, and what is left of both still folds to the whole.

use cronjet_engine::State;

use super::{Remains, Verdict, ensure};
use crate::evidence::Evidence;

pub(super) fn check(evidence: &Evidence, remains: &Remains) -> Verdict {
    let journal = evidence.journals.get(&remains.partition).map_or(&[][..], Vec::as_slice);
    let prefix = format!("{}.", remains.partition);
    let stored = evidence
        .snapshots
        .iter()
        .filter_map(|(name, payload)| Some((name.strip_prefix(&prefix)?.parse().ok()?, payload)));
    let mut stored: Vec<(u64, _)> = stored.collect();
    stored.sort_by_key(|(covers, _)| std::cmp::Reverse(*covers));
    let mut whole = State::default();
    for (sequence, entry) in (1..).zip(journal) {
        whole.fold(entry.events.clone());
        while let Some((_, payload)) = stored.pop_if(|(covers, _)| *covers == sequence) {
            ensure!(
                *payload == whole.capture().encode(),
                "the snapshot at {sequence} is not the journal's state there"
            );
        }
    }
    ensure!(stored.is_empty(), "a snapshot is ahead of its journal");

    let older = remains.snapshots.get(1).map_or(0, |(covers, _)| *covers);
    ensure!(
        remains.first <= older + 1,
        "the journal starts at {}, and the older snapshot ends at {older}",
        remains.first
    );
    let (covers, mut state) = match remains.snapshots.first() {
        Some((covers, payload)) => (*covers, State::restore(payload).map_err(|error| error.to_string())?),
        None => (0, State::default()),
    };
    journal[covers as usize..].iter().for_each(|entry| state.fold(entry.events.clone()));
    ensure!(
        state.capture().encode() == whole.capture().encode(),
        "the snapshot at {covers} and its tail give another state"
    );
    Ok(())
}

//! What each kind of edit makes of a job. Nothing here does I/O.

use cronjet_events::api::Definition;
use cronjet_events::catalog::{JobRecord, Pause};
use cronjet_events::{JobId, JobRef, Timestamp};

/// A change that is asked for.
#[derive(Clone, Debug)]
pub(crate) enum Edit {
    Put(Box<Definition>),
    Pause { reason: Option<String> },
    Resume,
    Delete,
}

impl Edit {
    /// The record that follows `current`, which may be a deleted job; or `None` if there is no job to edit.
    /// `new_id` is used only for a name that never had one.
    pub(super) fn apply(
        &self,
        job: &JobRef,
        current: Option<&JobRecord>,
        new_id: JobId,
        now: Timestamp,
    ) -> Option<JobRecord> {
        let live = current.filter(|record| !record.deleted).cloned();
        Some(match (self, live) {
            (Self::Put(wanted), None) => JobRecord {
                id: current.map_or(new_id, |deleted| deleted.id),
                app: job.app.clone(),
                name: job.name.clone(),
                version: current.map_or(1, |deleted| deleted.version + 1),
                spec: wanted.spec.clone(),
                paused: wanted.start_paused.then_some(Pause { since: now, reason: None }),
                deleted: false,
            },
            (_, None) => return None,
            (Self::Put(wanted), Some(live)) if wanted.spec == live.spec => live,
            (Self::Put(wanted), Some(live)) => {
                JobRecord { version: live.version + 1, spec: wanted.spec.clone(), ..live }
            }
            (Self::Pause { reason }, Some(live)) => {
                let earlier = live.paused.unwrap_or(Pause { since: now, reason: None });
                JobRecord { paused: Some(Pause { reason: reason.clone().or(earlier.reason), ..earlier }), ..live }
            }
            (Self::Resume, Some(live)) => JobRecord { paused: None, ..live },
            (Self::Delete, Some(live)) => JobRecord { deleted: true, ..live },
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn put(handler: &str, paused: bool) -> Edit {
        let spec = serde_json::from_value(json!({"run": {"handler": handler}, "paused": paused})).unwrap();
        Edit::Put(Box::new(Definition::new(spec).unwrap()))
    }

    /// Makes the edits one after another, each a second later and with another id on offer.
    fn after(edits: &[Edit]) -> Option<JobRecord> {
        let job = "a/b".parse().unwrap();
        edits.iter().zip(1..).fold(None, |current, (edit, turn)| {
            edit.apply(&job, current.as_ref(), JobId(turn), Timestamp::from_millis(i64::from(turn) * 1000))
        })
    }

    #[test]
    fn paused_counts_only_at_creation() {
        assert_eq!(after(&[put("h", false), put("h", true)]), after(&[put("h", false)]));
        let edited = after(&[put("h", true), put("other", false)]).unwrap();
        assert_eq!((edited.version, edited.paused.is_some()), (2, true));
    }

    #[test]
    fn a_name_used_again_keeps_its_id_and_its_version_goes_on() {
        let again = after(&[put("h", true), Edit::Delete, put("h", false)]).unwrap();
        assert_eq!((again.id, again.version, again.paused, again.deleted), (JobId(1), 2, None, false));
        assert_eq!(after(&[put("h", false), Edit::Delete, Edit::Resume]), None);
    }

    #[test]
    fn a_second_pause_keeps_the_first_time_and_the_version() {
        let pause = |reason: Option<&str>| Edit::Pause { reason: reason.map(Into::into) };
        let paused = after(&[put("h", false), pause(Some("old")), pause(Some("new")), pause(None)]).unwrap();
        assert_eq!(paused.paused, Some(Pause { since: Timestamp::from_millis(2000), reason: Some("new".into()) }));
        assert_eq!(paused.version, 1);
    }
}

//! The JSON Schemas that are kept in `schemas/`.

use schemars::{Schema, schema_for};

use crate::{catalog, command, job, journal, log, node, snapshot, work};

/// Each schema, with its path below `schemas/`.
pub fn all() -> Vec<(&'static str, Schema)> {
    vec![
        ("job-file.json", schema_for!(job::JobFile)),
        ("events/catalog.json", schema_for!(catalog::CatalogLine)),
        ("events/claim.json", schema_for!(work::ClaimLine)),
        ("events/command.json", schema_for!(command::RequestLine)),
        ("events/control.json", schema_for!(work::ControlLine)),
        ("events/grant.json", schema_for!(work::GrantLine)),
        ("events/heartbeat.json", schema_for!(work::HeartbeatLine)),
        ("events/journal.json", schema_for!(journal::Event)),
        ("events/lease.json", schema_for!(node::LeaseLine)),
        ("events/log.json", schema_for!(log::LogLine)),
        ("events/reply.json", schema_for!(command::ReplyLine)),
        ("events/report.json", schema_for!(work::ReportLine)),
        ("events/snapshot.json", schema_for!(snapshot::SnapshotLine)),
        ("events/trigger.json", schema_for!(work::TriggerLine)),
    ]
}

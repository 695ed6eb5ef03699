use cronjet_bus::Provision;
use cronjet_events::RunStatus::Queued;
use cronjet_projector::Error;
use sqlx::{Connection, Executor, PgConnection};

use crate::events::created;
use crate::rig::{JOURNAL, Rig};

#[tokio::test]
async fn a_later_format_stops_it_after_what_came_before() {
    let rig = Rig::start().await;
    rig.append([created(1)]).await;
    rig.append_bytes(0, br#"{"type":"batch","format":2}"#.into()).await;
    rig.append([created(2)]).await;
    let message = rig.project().failure().await.to_string();
    assert!(message.contains("message 2 on cronjet.journal.0") && message.contains("format 2"), "{message}");
    assert_eq!(rig.runs().await, [(1, Queued)]);
}

#[tokio::test]
async fn a_recreated_stream_stops_it() {
    let rig = Rig::start().await;
    let projector = rig.project();
    rig.after([created(1)], 1).await;
    let name = rig.bus.stream_name(JOURNAL);
    rig.bus.ask(format!("$JS.API.STREAM.DELETE.{name}"), "".into()).await.unwrap();
    rig.bus.provision(Provision::default()).await.unwrap();
    assert!(matches!(projector.failure().await, Error::Recreated { stream, .. } if stream == name));
    assert!(matches!(rig.project().failure().await, Error::Recreated { .. }));
}

#[tokio::test]
async fn a_rewound_stream_stops_it_even_when_it_has_grown_again() {
    let rig = Rig::start().await;
    let projector = rig.project();
    rig.after([created(1)], 1).await;
    projector.stop().await;
    // To Postgres, this is how it looks when NATS has lost a second message.
    let url = rig.postgres.url().replace("/postgres?", "/history?");
    let ahead = "UPDATE cronjet.positions SET sequence = 2 WHERE sequence = 1";
    PgConnection::connect(&url).await.unwrap().execute(ahead).await.unwrap();
    assert!(matches!(rig.project().failure().await, Error::Rewound { sequence: 2, .. }));

    rig.append([created(2)]).await;
    rig.append([created(3)]).await;
    assert!(matches!(rig.project().failure().await, Error::Rewound { sequence: 2, .. }));
}

use cronjet_events::{RunId, RunStatus, Timestamp};
use cronjet_store::{Changes, Error, Position, RunFilter, Writer};

use crate::support::{Database, add_job, finished, head};

async fn one_run_at(writer: &mut Writer, sequence: u64) -> Changes {
    let mut changes = Changes::default();
    let job = add_job(&mut changes, 1, "a/x");
    changes.finished.push(finished(head(RunId::from_bits(sequence), &job), RunStatus::Succeeded));
    let position = writer.position("journal", Timestamp::default()).await.unwrap();
    changes.positions.insert("journal".into(), Position { sequence, ..position });
    changes
}

#[tokio::test]
async fn a_silent_writer_is_ousted_and_can_write_no_more() {
    let database = Database::migrated().await;
    let mut frozen = database.writer().await;
    let changes = one_run_at(&mut frozen, 1).await;
    frozen.commit(&changes).await.unwrap();
    let changes = one_run_at(&mut frozen, 2).await;
    assert!(database.store.try_writer().await.unwrap().is_none());

    let mut successor = database.writer().await;
    assert_eq!(successor.position("journal", Timestamp::now()).await.unwrap().sequence, 1);
    successor.commit(&changes).await.unwrap();
    assert!(matches!(frozen.commit(&changes).await, Err(Error::Unavailable(_))));
    assert_eq!(database.store.runs(&RunFilter::default()).await.unwrap().len(), 2);
}

#[tokio::test]
async fn nothing_is_written_once_the_positions_have_moved() {
    let database = Database::migrated().await;
    let mut writer = database.writer().await;
    let changes = one_run_at(&mut writer, 1).await;
    writer.keep_alive().await.unwrap();
    database.execute("UPDATE cronjet.positions SET sequence = 1").await;

    assert!(matches!(writer.keep_alive().await, Err(Error::Superseded)));
    assert!(matches!(writer.commit(&changes).await, Err(Error::Superseded)));
    assert_eq!(database.store.runs(&RunFilter::default()).await.unwrap(), []);
}

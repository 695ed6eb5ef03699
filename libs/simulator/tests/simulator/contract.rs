//! What the rest of Cronjet takes for granted of a broker. Each case runs on JetStream and on the one in memory.

use bytes::Bytes;
use cronjet_bus::{Appended, Bus, Connection, Guard, Message, MessageId, Outgoing, Provision, Snapshot, Stream};
use cronjet_events::work::Group;
use cronjet_events::{AppName, HandlerName};
use cronjet_local::{Nats, NatsOptions};
use futures_util::StreamExt;

const JOURNAL: Stream = Stream::Journal(0);

macro_rules! contract {
    ($($case:ident),+ $(,)?) => {
        mod jetstream {
            $(#[tokio::test]
            async fn $case() {
                let dir = tempfile::TempDir::new().unwrap();
                let (_nats, bus) = super::on_jetstream(dir.path()).await;
                super::$case(bus).await;
            })+
        }

        mod memory {
            $(#[tokio::test(start_paused = true)]
            async fn $case() {
                super::$case(super::provisioned(cronjet_simulator::calm_bus()).await).await;
            })+
        }
    };
}

contract!(
    of_two_appends_after_one_sequence_one_is_stored_and_each_learns_which,
    the_guard_of_a_stream_holds_from_its_first_message_and_after_a_trim,
    the_guard_of_a_subject_ignores_other_subjects,
    a_message_with_an_id_is_stored_once,
    lookups_go_by_filter_and_find_nothing_where_nothing_is,
    a_purge_takes_only_what_it_names_and_leaves_sequences_alone,
    a_follower_reads_what_was_and_what_comes_in_order,
    a_bucket_keeps_the_newest_values_of_each_key,
    a_request_gets_its_answer_even_an_empty_one_and_fails_if_nobody_listens,
    each_message_of_offers_goes_to_one_member_of_a_group,
    two_snapshots_are_kept_and_an_older_one_replaces_none,
);

async fn on_jetstream(dir: &std::path::Path) -> (Nats, Bus) {
    let nats = Nats::start(dir, NatsOptions::default()).await.unwrap();
    let bus = Bus::connect(&Connection { url: nats.url().into(), prefix: Default::default() }).await.unwrap();
    (nats, provisioned(bus).await)
}

async fn provisioned(bus: Bus) -> Bus {
    bus.provision(Provision::default()).await.unwrap();
    bus
}

async fn store(bus: &Bus, subject: &str, id: Option<u128>, guard: Option<Guard>) -> Option<u64> {
    let message = Outgoing { subject: subject.into(), id: id.map(MessageId), guard, payload: "body".into() };
    bus.broker().store(message).await.unwrap()
}

/// Stores a report of each of these apps and partitions.
async fn reports(bus: &Bus, subjects: &[&str]) {
    for subject in subjects {
        store(bus, &format!("cronjet.report.{subject}"), None, None).await.unwrap();
    }
}

async fn of_two_appends_after_one_sequence_one_is_stored_and_each_learns_which(bus: Bus) {
    let [first, rival] = ["first", "rival"].map(|body| bus.prepare_append(0, 0, body.into()));
    for _ in 0..10 {
        assert_eq!(bus.append(&first).await.unwrap(), Appended::Ours);
        assert_eq!(bus.append(&rival).await.unwrap(), Appended::Theirs);
    }
    let stored = bus.message(JOURNAL, 1).await.unwrap().unwrap();
    assert_eq!((stored.payload, stored.guard), ("first".into(), Some(Guard::Stream(0))));
    assert_eq!(bus.state(JOURNAL).await.unwrap().last, 1);
}

async fn the_guard_of_a_stream_holds_from_its_first_message_and_after_a_trim(bus: Bus) {
    let append = async |after| store(&bus, "cronjet.journal.0", None, Some(Guard::Stream(after))).await;
    assert_eq!([append(1).await, append(0).await, append(0).await, append(1).await], [None, Some(1), None, Some(2)]);
    bus.purge(JOURNAL, None, 2).await.unwrap();
    assert_eq!([append(0).await, append(2).await], [None, Some(3)]);
}

async fn the_guard_of_a_subject_ignores_other_subjects(bus: Bus) {
    let put =
        async |app, after| store(&bus, &format!("cronjet.catalog.app.{app}"), None, Some(Guard::Subject(after))).await;
    assert_eq!([put("a", 0).await, put("b", 0).await], [Some(1), Some(2)]);
    assert_eq!([put("a", 0).await, put("a", 2).await, put("a", 1).await], [None, None, Some(3)]);
    assert_eq!(bus.message(Stream::Catalog, 3).await.unwrap().unwrap().guard, Some(Guard::Subject(1)));
}

async fn a_message_with_an_id_is_stored_once(bus: Bus) {
    let put = async |id| store(&bus, "cronjet.report.a.0", Some(id), None).await;
    assert_eq!([put(7).await, put(u128::MAX).await, put(7).await], [Some(1), Some(2), Some(1)]);
    assert_eq!(bus.message(Stream::Reports, 2).await.unwrap().unwrap().id, Some(MessageId(u128::MAX)));
}

async fn lookups_go_by_filter_and_find_nothing_where_nothing_is(bus: Bus) {
    let filter = "cronjet.report.*.0";
    let empty = bus.state(Stream::Reports).await.unwrap();
    assert_eq!(
        (empty.first, empty.last, empty.bytes, bus.last_sequence(Stream::Reports, filter).await.unwrap()),
        (0, 0, 0, 0)
    );
    reports(&bus, &["a.0", "a.1", "b.0", "b.1"]).await;
    assert_eq!(bus.last_sequence(Stream::Reports, filter).await.unwrap(), 3);
    let next =
        async |after| bus.next_message(Stream::Reports, filter, after).await.unwrap().map(|message| message.sequence);
    assert_eq!([next(0).await, next(1).await, next(3).await], [Some(1), Some(3), None]);
    assert!(bus.message(Stream::Reports, 5).await.unwrap().is_none());
    assert!(bus.state(Stream::Journal(200)).await.is_err());
    assert!(bus.store("cronjet.journal.200".into(), None, Bytes::new()).await.is_err());
}

async fn a_purge_takes_only_what_it_names_and_leaves_sequences_alone(bus: Bus) {
    reports(&bus, &["a.0", "a.1", "a.0", "a.0"]).await;
    let held = async || {
        let held =
            futures_util::stream::iter(1..=4).filter_map(async |at| bus.message(Stream::Reports, at).await.unwrap());
        held.map(|message| message.sequence).collect::<Vec<_>>().await
    };
    bus.purge(Stream::Reports, None, 0).await.unwrap();
    bus.purge(Stream::Reports, Some("cronjet.report.*.0"), 3).await.unwrap();
    assert_eq!((held().await, bus.state(Stream::Reports).await.unwrap().first), (vec![2, 4], 2));
    bus.purge(Stream::Reports, None, 4).await.unwrap();
    let emptied = bus.state(Stream::Reports).await.unwrap();
    assert_eq!((emptied.first, emptied.last, emptied.bytes), (5, 4, 0));
}

async fn a_follower_reads_what_was_and_what_comes_in_order(bus: Bus) {
    reports(&bus, &["a.0", "a.0", "a.1", "b.0"]).await;
    bus.purge(Stream::Reports, None, 2).await.unwrap();
    let mut trimmed = bus.follow(Stream::Reports, None, 0);
    assert_eq!(trimmed.next().await.sequence, 3);

    let mut filtered = bus.follow(Stream::Reports, Some("cronjet.report.*.0".into()), 3);
    reports(&bus, &["a.1", "c.0"].repeat(1100)).await;
    for sequence in (4..=2204).step_by(2) {
        assert_eq!(filtered.next().await.sequence, sequence);
    }
}

async fn a_bucket_keeps_the_newest_values_of_each_key(bus: Bus) {
    for (name, hash) in [("a", "1"), ("b", "2"), ("a", "3")] {
        bus.set_token_hash(name, hash.into()).await.unwrap();
    }
    let mut follower = bus.follow(Stream::Credentials, None, 0);
    assert_eq!([follower.next().await.payload, follower.next().await.payload], ["2", "3"]);
    assert_eq!(bus.token_hash("a").await.unwrap().unwrap(), "3");

    for _ in 0..6 {
        store(&bus, "$KV.cronjet_heartbeats.app.1", None, None).await;
    }
    assert_eq!(bus.follow(Stream::Heartbeats, None, 0).next().await.sequence, 3);
}

async fn a_request_gets_its_answer_even_an_empty_one_and_fails_if_nobody_listens(bus: Bus) {
    assert!(bus.ask("cronjet.claim.a.0".into(), "?".into()).await.is_err());
    let mut inbox = bus.subscribe("_INBOX.test".into()).await.unwrap();
    let unheard =
        Message { subject: "cronjet.command.0".into(), reply: Some("_INBOX.test".into()), payload: "?".into() };
    bus.broker().publish(unheard).await.unwrap();
    assert!(inbox.next().await.unwrap().payload.is_empty());

    let mut requests = bus.subscribe("cronjet.claim.*.0".into()).await.unwrap();
    for body in ["yes", ""] {
        let answer = async { bus.tell(requests.next().await.unwrap().reply.unwrap(), body.into()).await };
        assert_eq!(tokio::join!(bus.ask("cronjet.claim.a.0".into(), "?".into()), answer).0.unwrap(), body);
    }
}

async fn each_message_of_offers_goes_to_one_member_of_a_group(bus: Bus) {
    let (app, group): (AppName, _) =
        ("a".parse().unwrap(), Group::new(Default::default(), &[HandlerName::COMMAND].into()));
    let (mut one, mut other) =
        (bus.broker().join(&app, &group).await.unwrap(), bus.broker().join(&app, &group).await.unwrap());
    assert!(one.pull().await.is_err());
    for _ in 0..2 {
        bus.broker().ensure_group(&app, &group).await.unwrap();
    }
    for body in ["1", "2", "3"] {
        bus.tell(bus.subjects().trigger(&app, &group), body.into()).await;
    }
    assert_eq!([one.pull().await.unwrap(), other.pull().await.unwrap(), one.pull().await.unwrap()], ["1", "2", "3"]);
}

async fn two_snapshots_are_kept_and_an_older_one_replaces_none(bus: Bus) {
    let payload = |sequence| vec![sequence as u8; 1_300_000];
    let save = async |sequence| bus.save_snapshot(1, Snapshot { sequence, payload: payload(sequence) }).await.unwrap();
    assert_eq!([save(10).await, save(20).await, save(30).await, save(25).await], [None, Some(10), Some(20), None]);
    assert!(bus.broker().get_object("1.10").await.is_err());
    for unlisted in ["1.25", "1.40", "2.5"] {
        bus.broker().put_object(unlisted, vec![1]).await.unwrap();
    }
    bus.sweep_snapshots(1).await.unwrap();
    for (name, kept) in [("1.25", false), ("1.40", true), ("2.5", true)] {
        assert_eq!(bus.broker().get_object(name).await.is_ok(), kept, "{name}");
    }
    assert_eq!(bus.snapshots(0).await.unwrap(), []);
    let kept = bus.snapshots(1).await.unwrap();
    assert_eq!(kept.iter().map(|snapshot| snapshot.sequence).collect::<Vec<_>>(), [30, 20]);
    for snapshot in kept {
        assert!(bus.load_snapshot(&snapshot).await.unwrap().payload == payload(snapshot.sequence));
    }
}

#[tokio::test]
async fn the_chunks_of_a_snapshot_that_broke_off_are_swept_from_jetstream() {
    let dir = tempfile::TempDir::new().unwrap();
    let (_nats, bus) = on_jetstream(dir.path()).await;
    store(&bus, "$O.cronjet_snapshots.C.orphan", None, None).await;
    let bytes_after_a_sweep = async || {
        bus.sweep_snapshots(0).await.unwrap();
        bus.state(Stream::Snapshots).await.unwrap().bytes
    };
    assert!(bytes_after_a_sweep().await > 0, "a write that may be going on was swept");
    cronjet_rig::until("they are gone", async || bytes_after_a_sweep().await == 0).await;
}

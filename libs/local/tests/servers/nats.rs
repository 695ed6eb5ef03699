use std::collections::HashSet;
use std::net::TcpListener;
use std::time::Duration;
use std::{fs, thread};

use async_nats::{ConnectOptions, jetstream};
use cronjet_local::{Error, Nats, NatsOptions};
use nix::sys::signal::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::support::{PATIENCE, address, eventually, is_running, mode, password, private_dir, send, start_nats};

async fn connect(nats: &Nats) -> jetstream::Context {
    let options = ConnectOptions::with_user_and_password("cronjet".into(), password(nats.url()).into());
    jetstream::new(options.connect(address(nats.url())).await.unwrap())
}

/// Stores one message, and returns how many the stream has taken.
async fn append(nats: &Nats) -> u64 {
    let jetstream = connect(nats).await;
    jetstream.get_or_create_stream("notes").await.unwrap();
    jetstream.publish("notes", "hello".into()).await.unwrap().await.unwrap().sequence
}

async fn reports_fsync(nats: &Nats) -> bool {
    let mut socket = tokio::net::TcpStream::connect(address(nats.monitor_url())).await.unwrap();
    socket.write_all(b"GET /varz HTTP/1.0\r\n\r\n").await.unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).await.unwrap();
    assert!(reply.contains("store_dir") && !reply.contains(password(nats.url())), "{reply}");
    reply.replace(' ', "").contains(r#""sync_always":true"#)
}

#[tokio::test]
async fn fsyncs_unless_told_not_to() {
    let dir = private_dir();
    assert!(reports_fsync(&start_nats(dir.path()).await).await);
    assert!(!reports_fsync(&Nats::start(dir.path(), NatsOptions { fsync: false }).await.unwrap()).await);
}

#[tokio::test]
async fn demands_its_password_and_keeps_it_private() {
    let dir = private_dir();
    let nats = start_nats(dir.path()).await;
    assert!(async_nats::connect(address(nats.url())).await.is_err());
    assert_eq!(mode(&dir.path().join("nats/nats-server.conf")), 0o600);
    let command_line = fs::read_to_string(format!("/proc/{}/cmdline", nats.pid())).unwrap_or_default();
    assert!(!format!("{command_line} {nats:?}").contains(password(nats.url())));
}

#[tokio::test]
async fn keeps_data_and_url_however_it_ends() {
    let dir = private_dir();
    let awkward = dir.path().join("it's \"my\" $HOME");
    let mut nats = start_nats(&awkward).await;
    assert_eq!(append(&nats).await, 1);

    nats.kill().await.unwrap();
    assert!(!is_running(nats.pid()));
    nats.restart().await.unwrap();
    assert_eq!(append(&nats).await, 2);

    nats.stop().await.unwrap();
    assert!(!is_running(nats.pid()));
    nats.restart().await.unwrap();
    assert_eq!(append(&nats).await, 3);

    let (url, pid) = (nats.url().to_owned(), nats.pid());
    drop(nats);
    assert!(!is_running(pid));
    let nats = start_nats(&awkward).await;
    assert_eq!((nats.url(), append(&nats).await), (url.as_str(), 4));
}

#[tokio::test]
async fn reports_only_unexpected_exits() {
    let dir = private_dir();
    let mut nats = start_nats(dir.path()).await;
    nats.stop().await.unwrap();
    assert!(timeout(Duration::ZERO, nats.exited()).await.is_err());

    nats.restart().await.unwrap();
    send(nats.pid(), Signal::SIGKILL);
    let message = timeout(PATIENCE, nats.exited()).await.unwrap().to_string();
    assert!(message.contains("SIGKILL") && message.contains("Server is ready"), "{message}");
}

#[tokio::test]
async fn a_taken_port_fails_a_restart_but_not_a_new_start() {
    let dir = private_dir();
    let mut nats = start_nats(dir.path()).await;
    nats.stop().await.unwrap();
    let url = nats.url().to_owned();
    let _stranger = TcpListener::bind(address(&url)).unwrap();

    let message = nats.restart().await.unwrap_err().to_string();
    assert!(message.contains("address already in use"), "{message}");

    drop(nats);
    let moved = start_nats(dir.path()).await;
    assert_ne!(moved.url(), url);
    assert_eq!(append(&moved).await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_start_at_once() {
    let dir = private_dir();
    let mut starts = JoinSet::new();
    for index in 0..16 {
        let path = dir.path().join(index.to_string());
        starts.spawn(async move { start_nats(&path).await });
    }
    let servers = starts.join_all().await;
    assert_eq!(servers.iter().map(|nats| address(nats.url())).collect::<HashSet<_>>().len(), 16);
    for nats in &servers {
        assert_eq!(append(nats).await, 1);
    }
}

#[tokio::test]
async fn a_second_start_leaves_the_first_alone() {
    let dir = private_dir();
    let nats = start_nats(dir.path()).await;
    assert!(matches!(Nats::start(dir.path(), NatsOptions::default()).await, Err(Error::InUse { .. })));
    assert_eq!(append(&nats).await, 1);
}

#[tokio::test]
async fn a_copied_directory_leaves_the_original_alone() {
    let (original, copy) = (private_dir(), private_dir());
    let nats = start_nats(original.path()).await;
    let copying =
        std::process::Command::new("cp").arg("-R").arg(original.path().join("nats")).arg(copy.path()).status();
    assert!(copying.unwrap().success());

    let _second = start_nats(copy.path()).await;
    assert_eq!(append(&nats).await, 1);
}

#[tokio::test]
async fn outlives_the_thread_that_started_it() {
    let dir = private_dir();
    let path = dir.path().to_owned();
    let starter = thread::spawn(move || tokio::runtime::Runtime::new().unwrap().block_on(start_nats(&path)));
    let nats = starter.join().unwrap();
    assert_eq!(append(&nats).await, 1);
    assert!(is_running(nats.pid()));
}

#[tokio::test]
async fn a_cluster_replicates_and_keeps_its_addresses_to_itself() {
    let dir = private_dir();
    let mut servers = Nats::start_cluster(dir.path(), 3, NatsOptions::default()).await.unwrap();
    let mut first = connect(&servers[0]).await;
    first.set_timeout(Duration::from_millis(500));
    let config = jetstream::stream::Config { name: "notes".into(), num_replicas: 3, ..Default::default() };
    eventually("three replicas are made", async || first.create_stream(config.clone()).await.is_ok()).await;
    assert_eq!(first.client().server_info().connect_urls, [""; 0]);

    servers[0].restart().await.unwrap();
    let last = connect(&servers[2]).await;
    eventually("another server has the stream", async || last.get_stream("notes").await.is_ok()).await;
}

use std::fs;

use cronjet_local::{Postgres, PostgresOptions};
use nix::sys::signal::Signal;
use sqlx::{Connection, PgConnection};
use tokio::time::timeout;

use crate::support::{PATIENCE, eventually, is_running, mode, password, private_dir, query, send, start_postgres};

/// Stores one row, and returns how many there are.
async fn append(postgres: &Postgres) -> String {
    let sql = "CREATE TABLE IF NOT EXISTS notes (); INSERT INTO notes DEFAULT VALUES; SELECT count(*)::text FROM notes";
    query(postgres.url(), sql).await.unwrap()
}

#[tokio::test]
async fn is_durable_and_private_whatever_the_options_say_of_listening() {
    let dir = private_dir();
    let options = PostgresOptions::default().set("work_mem", "7MB").set("listen_addresses", "");
    let postgres = Postgres::start(dir.path(), options).await.unwrap();
    let settings = "SELECT string_agg(current_setting(name), '|') FROM unnest(ARRAY[
        'fsync', 'server_encoding', 'listen_addresses', 'unix_socket_directories', 'work_mem']) AS name";
    assert_eq!(query(postgres.url(), settings).await.unwrap(), "on|UTF8|127.0.0.1||7MB");
    let methods = "SELECT string_agg(DISTINCT auth_method, '|') FROM pg_hba_file_rules";
    assert_eq!(query(postgres.url(), methods).await.unwrap(), "scram-sha-256");

    let secret = password(postgres.url());
    let refusal = PgConnection::connect(&postgres.url().replace(secret, "wrong")).await.unwrap_err();
    assert!(refusal.to_string().contains("password authentication failed"), "{refusal}");
    let command_line = fs::read_to_string(format!("/proc/{}/cmdline", postgres.pid())).unwrap_or_default();
    assert!(!format!("{command_line} {postgres:?}").contains(secret));
}

#[tokio::test]
async fn works_under_a_folder_that_only_we_can_traverse() {
    let home = private_dir();
    let dir = home.path().join("my projects/.cronjet");
    let postgres = start_postgres(&dir).await;
    assert_eq!(append(&postgres).await, "1");

    // A reload is the one thing that uses the data path after start-up.
    query(postgres.url(), "ALTER SYSTEM SET work_mem = '9MB'").await;
    query(postgres.url(), "SELECT pg_reload_conf()::text").await;
    eventually("the setting is reloaded", async || query(postgres.url(), "SHOW work_mem").await.unwrap() == "9MB")
        .await;

    assert_eq!([home.path(), &dir, &dir.join("postgres")].map(mode), [0o700; 3]);
}

#[tokio::test]
async fn keeps_data_and_url_however_it_ends() {
    let dir = private_dir();
    let mut postgres = start_postgres(dir.path()).await;
    assert_eq!(append(&postgres).await, "1");

    let _idle_client = PgConnection::connect(postgres.url()).await.unwrap();
    postgres.stop().await.unwrap();
    assert!(!is_running(postgres.pid()));
    postgres.restart().await.unwrap();
    assert_eq!(append(&postgres).await, "2");

    send(postgres.pid(), Signal::SIGKILL);
    let message = timeout(PATIENCE, postgres.exited()).await.unwrap().to_string();
    assert!(message.contains("postgres ended unexpectedly"), "{message}");
    postgres.restart().await.unwrap();
    assert_eq!(append(&postgres).await, "3");

    let (url, pid) = (postgres.url().to_owned(), postgres.pid());
    drop(postgres);
    assert!(!is_running(pid));
    let postgres = start_postgres(dir.path()).await;
    assert_eq!((postgres.url(), append(&postgres).await.as_str()), (url.as_str(), "4"));
}

#[tokio::test]
async fn restarts_after_a_kill_during_a_busy_query() {
    let dir = private_dir();
    let mut postgres = start_postgres(dir.path()).await;
    let mut connection = PgConnection::connect(postgres.url()).await.unwrap();
    let spin = "DO $$ BEGIN WHILE clock_timestamp() < now() + '10 s' LOOP END LOOP; END $$";
    let busy = tokio::spawn(async move { sqlx::query(spin).execute(&mut connection).await });
    let spinning = "SELECT pid::text FROM pg_stat_activity WHERE query LIKE 'DO %' AND state = 'active'";
    eventually("the query runs", async || query(postgres.url(), spinning).await.is_some()).await;
    let backend = query(postgres.url(), spinning).await.unwrap();
    let is_visible = fs::read_link(format!("/proc/{backend}/cwd")).is_ok();

    let crash = tokio::spawn(async move {
        postgres.kill().await.unwrap();
        postgres.restart().await.unwrap();
        postgres
    });
    let postgres = crash.await.unwrap();
    assert_eq!(append(&postgres).await, "1");
    assert!(busy.await.unwrap().is_err() || !is_visible, "the backend was left to finish");
}

#[tokio::test]
async fn a_failed_start_shows_the_log_and_changes_nothing() {
    let dir = private_dir();
    let (path, options) = (dir.path().to_owned(), PostgresOptions::default().set("shared_bufers", "1GB"));
    let start = tokio::spawn(async move { Postgres::start(&path, options).await });
    let message = start.await.unwrap().unwrap_err().to_string();
    assert!(message.contains(r#"unrecognized configuration parameter "shared_bufers""#), "{message}");
    assert_eq!(append(&start_postgres(dir.path()).await).await, "1");
}

#[tokio::test]
async fn starts_from_a_plain_copy_of_its_directory() {
    let (original, copy) = (private_dir(), private_dir());
    let mut postgres = start_postgres(original.path()).await;
    append(&postgres).await;
    postgres.stop().await.unwrap();
    let source = original.path().join("postgres");
    assert!(std::process::Command::new("cp").arg("-R").arg(source).arg(copy.path()).status().unwrap().success());
    assert_eq!(append(&start_postgres(copy.path()).await).await, "2");
}

#[tokio::test]
async fn data_of_another_major_version_is_refused() {
    let dir = private_dir();
    fs::create_dir_all(dir.path().join("postgres/data")).unwrap();
    fs::write(dir.path().join("postgres/data/PG_VERSION"), "99\n").unwrap();
    let message = Postgres::start(dir.path(), PostgresOptions::default()).await.unwrap_err().to_string();
    assert!(message.contains("made by Postgres 99") && message.contains("install postgresql"), "{message}");
}

//! What the tests share, beyond the rig.

use cronjet_client::api::{ApplyRequest, LogItem, PageQuery, Run, RunDetail, RunQuery, SubmitRequest};
use cronjet_client::{Client, RunId, RunStatus};
use cronjet_rig::{Rig, eventually};
use sqlx::{Connection, Executor, PgConnection};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_cronjet");

pub(crate) async fn rig() -> Rig {
    Rig::start(BINARY).await
}

/// Applies one YAML document, and waits until its timer has taken it in.
pub(crate) async fn apply(client: &Client, yaml: &str) {
    let request = ApplyRequest { documents: vec![serde_saphyr::from_str(yaml).unwrap()], ..ApplyRequest::default() };
    while !client.apply(&request).await.unwrap().confirmed {}
}

pub(crate) async fn submit(client: &Client, job: &str) -> RunId {
    client.submit(&job.parse().unwrap(), &SubmitRequest::default()).await.unwrap().id
}

async fn run_when(client: &Client, id: RunId, holds: impl Fn(RunStatus) -> bool) -> RunDetail {
    eventually("a run gets on", async || match client.run(id).await {
        Ok(detail) if holds(detail.run.status) => Ok(detail.value),
        other => Err(other),
    })
    .await
}

pub(crate) async fn running(client: &Client, id: RunId) -> RunDetail {
    run_when(client, id, |status| status == RunStatus::Running).await
}

pub(crate) async fn finished(client: &Client, id: RunId) -> RunDetail {
    run_when(client, id, RunStatus::is_finished).await
}

/// Every run and skip record, newest first, once history is up to date.
pub(crate) async fn all_runs(client: &Client) -> Vec<Run> {
    let (mut runs, mut query) = (Vec::new(), RunQuery { limit: Some(1000), ..RunQuery::default() });
    loop {
        let page = eventually("history is up to date", async || match client.runs(&query).await {
            Ok(page) if !page.stale => Ok(page.value),
            other => Err(other.err()),
        })
        .await;
        runs.extend(page.items);
        query.cursor = page.next_cursor;
        if query.cursor.is_none() {
            return runs;
        }
    }
}

pub(crate) async fn log(client: &Client, id: RunId) -> Vec<LogItem> {
    let (mut lines, mut query) = (Vec::new(), PageQuery::default());
    loop {
        let page = client.logs(id, &query).await.unwrap().value;
        lines.extend(page.items);
        query.cursor = page.next_cursor;
        if query.cursor.is_none() {
            return lines;
        }
    }
}

pub(crate) async fn log_text(client: &Client, id: RunId) -> Vec<String> {
    log(client, id).await.into_iter().map(|line| line.text).collect()
}

/// Whether the process exists, and is no zombie.
pub(crate) fn is_alive(pid: u32) -> bool {
    let output = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    output.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

/// Runs statements in the database at `url`, as its operator would.
pub(crate) async fn administer(url: &str, sql: &'static str) {
    PgConnection::connect(url).await.unwrap().execute(sql).await.unwrap();
}

/// Waits until `/readyz` fails with these words, and gives all that it says.
pub(crate) async fn unready_because(client: &Client, words: &str) -> String {
    eventually("the node says why it is not ready", async || match client.ready().await {
        Err(error) if error.to_string().contains(words) => Ok(error.to_string()),
        other => Err(other),
    })
    .await
}

pub(crate) async fn ready(client: &Client) {
    eventually("the node is ready", async || client.ready().await).await;
}

/// The whole lines of a file that jobs write in the rig's folder.
pub(crate) fn written(rig: &Rig, file: &str) -> Vec<String> {
    let text = std::fs::read_to_string(rig.dir().join(file)).unwrap_or_default();
    text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).map(String::from).collect()
}

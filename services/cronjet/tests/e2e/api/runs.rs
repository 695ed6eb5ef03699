use cronjet_bus::Stream;
use cronjet_client::RunStatus;
use cronjet_client::api::PageQuery;
use serde_json::json;

use super::http::{Http, JOB};
use crate::support::{apply, finished, rig, running, submit};

#[tokio::test]
async fn a_submitted_run_is_seen_at_once_from_any_node_and_can_be_cancelled_once() {
    let rig = rig().await;
    let (writer, reader) = (rig.serve_all().await, rig.serve(&["--roles", "api"]).await);
    let (writing, reading) = (Http::new(&writer), Http::new(&reader));
    apply(&reader.client, "{app: shop, jobs: [{name: sync, run: {handler: h}}, {name: x, run: {handler: h}}]}").await;
    apply(&reader.client, "{app: other, jobs: [{name: sync, run: {handler: h}}]}").await;

    let mut ids = Vec::new();
    for job in ["shop/sync", "other/sync", "shop/x"].repeat(3) {
        let id = submit(&writer.client, job).await;
        let seen = reader.client.run(id).await.unwrap();
        assert_eq!((seen.run.status, seen.stale), (RunStatus::Queued, false));
        ids.push(id.to_string());
    }
    assert_eq!(reading.listed("/runs?app=shop&job=sync", "id").await, [&*ids[6], &ids[3], &ids[0]]);
    for (filter, count) in
        [("app=&job=&status=", 9), ("app=shop", 6), ("job=sync", 6), ("status=failed", 0), ("app=z", 0)]
    {
        assert_eq!(reading.listed(&format!("/runs?{filter}"), "id").await.len(), count, "{filter}");
    }

    let (runs, body) = (format!("{JOB}/runs"), json!({"key": "k", "at": "2999-01-01T00:00:00Z", "params": {"n": 1}}));
    let (first, repeat) = (writing.call("POST", &runs, &body).await, reading.call("POST", &runs, &body).await);
    assert_eq!((first.status, &first.body["status"]), (201, &json!("scheduled")));
    assert_eq!((repeat.status, &repeat.body["id"], &repeat.body["duplicate"]), (200, &first.body["id"], &json!(true)));

    let run = format!("/runs/{}", first.body["id"].as_str().unwrap());
    assert_eq!(writing.call("POST", &format!("{run}/cancel"), "").await.ok()["status"], "cancelled");
    let seen = reading.get(&run).await.ok();
    assert_eq!([&seen["status"], &seen["params"], &seen["key"]], [&json!("cancelled"), &body["params"], &body["key"]]);
    reading.call("POST", &format!("{run}/cancel"), "").await.is_problem(409, "finished");
    for unknown in [1, i64::MAX] {
        for (method, suffix) in [("GET", ""), ("GET", "/logs"), ("POST", "/cancel")] {
            reading.call(method, &format!("/runs/{unknown}{suffix}"), "").await.is_problem(404, "no run");
        }
    }
}

#[tokio::test]
async fn a_log_is_paged_followed_and_says_when_it_has_aged_out() {
    let rig = rig().await;
    let (server, bus) = (rig.serve_all().await, rig.bus().await);
    let (http, client, _executor) = (Http::new(&server), &server.client, rig.executor("shop", "e", &[]));
    let script = "seq 5; until [ -e go ]; do sleep 0.02; done; echo late >&2";
    apply(client, &format!("{{app: shop, jobs: [{{name: sync, run: {{command: '{script}'}}}}]}}")).await;
    let id = submit(client, "shop/sync").await;
    let page = async |cursor| client.logs(id, &PageQuery { limit: None, cursor }).await.unwrap().value;

    running(client, id).await;
    cronjet_rig::until("the first lines arrive", async || page(None).await.items.len() == 5).await;
    let start = page(None).await;
    assert_eq!((start.next_cursor, start.aged_out), (None, false));
    std::fs::write(rig.dir().join("go"), "").unwrap();
    assert_eq!(finished(client, id).await.run.status, RunStatus::Succeeded);

    let rest = page(Some(start.resume_cursor)).await;
    let lines: Vec<_> = rest.items.iter().map(|line| (&*line.text, line.stream.as_str(), line.attempt)).collect();
    assert_eq!(lines, [("late", "stderr", 1)]);
    assert_eq!(http.listed(&format!("/runs/{id}/logs"), "text").await, ["1", "2", "3", "4", "5", "late"]);

    bus.purge(Stream::Logs, None, bus.state(Stream::Logs).await.unwrap().last).await.unwrap();
    let aged = page(None).await;
    assert_eq!((aged.items, aged.aged_out), (Vec::new(), true));
}

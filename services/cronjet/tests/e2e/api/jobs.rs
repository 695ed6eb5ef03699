use cronjet_client::JobRef;
use cronjet_client::api::{JobChange, PageQuery, ProblemCode};
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::http::{Http, JOB, catalog_size, send};
use crate::support::rig;

fn definition(owner: impl ToString) -> Value {
    json!({"owner": owner.to_string(), "schedules": [{"cron": "0 0 1 1 *"}], "run": {"command": ["true"]}})
}

#[tokio::test]
async fn a_job_is_created_edited_paused_deleted_and_made_again() {
    let rig = rig().await;
    let (server, bus) = (rig.serve_all().await, rig.bus().await);
    let (http, client, job) = (Http::new(&server), &server.client, "shop/sync".parse::<JobRef>().unwrap());

    let created = http.call("PUT", JOB, definition("ann")).await.ok();
    assert_eq!((&created["name"], &created["schedules"][0]["dialect"]), (&json!("sync"), &json!("unix")));
    assert!(created["meta"]["next_fires"][0].as_str().unwrap().ends_with("-01-01T00:00:00Z"));

    let paused = client.pause(&job, Some("stocktaking")).await.unwrap();
    assert!(paused.confirmed && paused.spec.paused && paused.meta.outlook.next_fires.is_empty());
    let (read, size) = (http.get(JOB).await, catalog_size(&bus).await);
    assert_eq!(
        (&read.headers["etag"], &read.body["meta"]["pause"]["reason"]),
        (&"\"1\"".parse().unwrap(), &json!("stocktaking"))
    );
    assert_eq!(http.call("PUT", JOB, &read.body).await.ok(), read.body);
    assert_eq!(http.call("POST", &format!("{JOB}/pause"), "").await.ok(), read.body);
    assert_eq!(catalog_size(&bus).await, size, "a write that changes nothing stores nothing");

    let edited = http.call("PUT", JOB, definition("bob")).await.ok();
    assert_eq!((&edited["meta"]["version"], &edited["paused"]), (&json!(2), &json!(true)));
    assert!(!client.resume(&job).await.unwrap().spec.paused);

    assert!(client.delete_job(&job, Some(2)).await.unwrap().confirmed);
    for (method, suffix) in [("GET", ""), ("DELETE", ""), ("POST", "/pause"), ("POST", "/resume"), ("POST", "/runs")] {
        http.call(method, &format!("{JOB}{suffix}"), "").await.is_problem(404, "no job shop/sync");
    }
    let again = http.call("PUT", JOB, definition("bob")).await.ok();
    assert_eq!((&again["meta"]["id"], &again["meta"]["version"]), (&created["meta"]["id"], &json!(3)));

    let changes = http.listed(&format!("{JOB}/history"), "change").await;
    assert_eq!(changes, ["created", "deleted", "resumed", "updated", "paused", "created"]);
    let first = client.job_history(&job, &PageQuery::default()).await.unwrap().items.pop().unwrap();
    assert_eq!((first.change, &*first.by, first.spec.owner.as_deref()), (JobChange::Created, "admin", Some("ann")));
}

#[tokio::test]
async fn of_many_edits_from_one_version_exactly_one_wins() {
    let rig = rig().await;
    let nodes = [rig.serve_all().await, rig.serve(&["--roles", "api"]).await];
    let job = "shop/sync".parse::<JobRef>().unwrap();
    let edit = async |editor: usize, round: u32, version| {
        let spec = serde_json::from_value(definition(format!("{round}.{editor}"))).unwrap();
        nodes[editor % 2].client.put_job(&job, &spec, version).await
    };

    // With no condition they all win, one after another, and agree on the job's id.
    let created: Vec<_> = join_all((0..8).map(|editor| edit(editor, 0, None))).await.into_iter().flatten().collect();
    let mut versions: Vec<_> = created.iter().map(|job| job.meta.version).collect();
    versions.sort();
    assert_eq!(versions, [1, 2, 3, 4, 5, 6, 7, 8]);
    assert!(created.iter().all(|job| job.meta.id == created[0].meta.id));

    for version in 8..18 {
        let outcomes = join_all((0..8).map(|editor| edit(editor, version, Some(version)))).await;
        let (winners, losers): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
        assert_eq!(winners.len(), 1);
        assert!(losers.into_iter().all(|lost| lost.unwrap_err().code() == Some(ProblemCode::VersionMismatch)));
        assert_eq!(nodes[1].client.job(&job).await.unwrap().spec, winners[0].as_ref().unwrap().spec);
    }

    let http = Http::new(&nodes[0]);
    send(http.request("DELETE", JOB).header("if-match", "\"17\"")).await.is_problem(412, "version 18");
    send(http.request("PUT", JOB).header("if-none-match", "*").json(&definition("x"))).await.is_problem(412, "version");
}

#[tokio::test]
async fn lists_are_sorted_paged_and_show_what_another_node_just_wrote() {
    let rig = rig().await;
    let (writer, reader) = (rig.serve_all().await, rig.serve(&["--roles", "api"]).await);
    let (writing, reading) = (Http::new(&writer), Http::new(&reader));
    for (app, name) in [("b", "对账.daily"), ("b", "y"), ("c", "gone"), ("a", "z"), ("b", "x")] {
        writing.call("PUT", &format!("/apps/{app}/jobs/{name}"), definition("ann")).await.ok();
        assert!(reading.listed("/jobs", "name").await.contains(&json!(name)));
    }
    writing.call("DELETE", "/apps/c/jobs/gone", "").await.ok();

    assert_eq!(reading.listed("/jobs", "name").await, ["z", "x", "y", "对账.daily"]);
    assert_eq!(reading.listed("/apps/b/jobs", "name").await, ["x", "y", "对账.daily"]);
    assert_eq!(reading.listed("/apps", "name").await, ["a", "b", "c"]);
    assert_eq!(reading.get("/apps/c/jobs").await.ok(), json!({"items": [], "next_cursor": null}));
    reading.get("/apps/d/jobs").await.is_problem(404, "no app d");
}

use std::collections::HashSet;

use serde_json::{Value, json};

use super::http::{Http, catalog_size};
use crate::support::rig;

fn job(name: &str, handler: &str) -> Value {
    json!({"name": name, "run": {"handler": handler}})
}

fn changes(applied: &Value) -> Vec<String> {
    let words = |job: &Value| ["change", "app", "name"].map(|key| job[key].as_str().unwrap()).join(" ");
    applied["jobs"].as_array().unwrap().iter().map(words).collect()
}

#[tokio::test]
async fn says_what_changes_and_prunes_only_within_the_apps_named() {
    let rig = rig().await;
    let (server, bus) = (rig.serve_all().await, rig.bus().await);
    let http = Http::new(&server);
    let ended = json!({"name": "old", "schedules": [{"at": "2020-01-01T00:00:00Z"}], "run": {"handler": "h"}});
    let documents = json!([
        {"app": "a", "jobs": [job("same", "h"), job("edit", "h"), job("drop", "h")]},
        {"app": "b", "defaults": {"timeout": "1m"}, "jobs": [ended]},
        {"app": "empty", "jobs": []},
    ]);

    let preview = http.call("POST", "/apply", json!({"documents": documents, "dry_run": true})).await.ok();
    assert_eq!(catalog_size(&bus).await, 0);
    let first = http.call("POST", "/apply", json!({"documents": documents})).await.ok();
    assert_eq!((&first["jobs"], &first["new_apps"]), (&preview["jobs"], &json!(["a", "b", "empty"])));
    assert_eq!(first["jobs"][3]["after"]["timeout"], "1m");
    assert!(first["jobs"][3]["warnings"][0].as_str().unwrap().contains("all past"));

    let documents = json!([
        {"app": "a", "jobs": [job("same", "h"), job("edit", "other")]},
        {"app": "a", "jobs": [job("new", "h")]},
    ]);
    let second = http.call("POST", "/apply", json!({"documents": documents, "prune": true})).await.ok();
    assert_eq!(changes(&second), ["unchanged a same", "updated a edit", "created a new", "deleted a drop"]);
    let edit = &second["jobs"][1];
    assert_eq!([&edit["before"]["run"]["handler"], &edit["after"]["run"]["handler"]], ["h", "other"]);
    assert_eq!(http.listed("/jobs", "name").await, ["edit", "new", "same", "old"]);

    let third = http.call("POST", "/apply", json!({"documents": documents, "prune": true})).await.ok();
    assert_eq!(changes(&third), ["unchanged a same", "unchanged a edit", "unchanged a new"]);
}

#[tokio::test]
async fn two_large_applies_at_once_create_each_job_once_with_an_id_of_its_own() {
    let rig = rig().await;
    let (server, bus) = (rig.serve_all().await, rig.bus().await);
    let http = Http::new(&server);
    let jobs: Vec<_> = (0..500).map(|number| job(&format!("j{number}"), "h")).collect();
    let request = json!({"documents": [{"app": "a", "jobs": jobs}]});

    let (one, other) = tokio::join!(http.call("POST", "/apply", &request), http.call("POST", "/apply", &request));
    let all = [changes(&one.body), changes(&other.body)].concat();
    assert_eq!(all.iter().filter(|change| change.starts_with("created")).count(), 500);
    assert_eq!(catalog_size(&bus).await, 501);

    let listed = http.get("/jobs?limit=1000").await.ok();
    let ids: HashSet<_> = listed["items"].as_array().unwrap().iter().map(|job| &job["meta"]["id"]).collect();
    assert_eq!(ids.len(), 500);
}

use cronjet_events::limits;
use serde_json::json;

use super::http::{Http, JOB, catalog_size, send};
use crate::support::{all_runs, apply, rig};

#[tokio::test]
async fn each_bad_request_names_its_fault_and_changes_nothing() {
    let rig = rig().await;
    let (server, bus) = (rig.serve_all().await, rig.bus().await);
    let http = Http::new(&server);
    apply(&server.client, "{app: shop, jobs: [{name: sync, run: {handler: h}}]}").await;
    let size = catalog_size(&bus).await;

    let (new, runs, pause) = ("/apps/new/jobs/j", &*format!("{JOB}/runs"), &*format!("{JOB}/pause"));
    let run = json!({"handler": "h"});
    let good = json!({"name": "good", "run": run});
    let applying = |second| json!({"documents": [{"app": "new", "jobs": [good, second]}]}).to_string();
    let long = |bytes| "x".repeat(bytes);
    for (method, path, body, words) in [
        ("PUT", new, String::new(), "must be a JSON object"),
        ("PUT", new, "{\"run\":".into(), "not JSON"),
        ("PUT", new, format!("{{\"params\":{}", "[".repeat(10_000)), "not JSON"),
        ("PUT", new, json!({"run": run, "shedules": []}).to_string(), "did you mean `schedules`"),
        ("PUT", new, json!({"run": run, "schedules": [{"cron": "61 * * * *"}]}).to_string(), "schedules[0].cron: bad"),
        ("PUT", new, json!({"run": run, "name": "other"}).to_string(), "name: differs"),
        ("PUT", new, json!({"run": run, "owner": long(limits::JOB_BYTES)}).to_string(), "256 KiB"),
        ("PUT", "/apps/a.b/jobs/j", good.to_string(), "path.app"),
        ("PUT", "/apps/new/jobs/a%20%3E", good.to_string(), "path.name"),
        ("POST", "/apply", applying(json!({"name": "bad"})), "documents[0].jobs[1]: the job runs nothing"),
        ("POST", "/apply", applying(good.clone()), "defined twice"),
        ("POST", "/apply", applying(json!({"timeout": "soon"})), "documents[0].jobs[1].timeout"),
        ("POST", runs, json!({"params": [1]}).to_string(), "params: parameters must be an object"),
        ("POST", runs, json!({"params": {"a": long(limits::PARAMS_BYTES)}}).to_string(), "128 KiB"),
        ("POST", runs, json!({"key": long(limits::KEY_BYTES + 1)}).to_string(), "key: "),
        ("POST", runs, json!({"at": "tomorrow"}).to_string(), "at: \"tomorrow\" is not an instant"),
        ("POST", pause, json!({"reason": long(limits::REASON_BYTES + 1)}).to_string(), "reason: "),
        ("GET", "/runs?limit=0", String::new(), "query.limit"),
        ("GET", "/runs?cursor=x", String::new(), "query.cursor"),
        ("GET", "/runs?staus=failed", String::new(), "did you mean `status`"),
        ("GET", "/runs/x", String::new(), "path.id"),
        ("GET", "/runs/1/logs?cursor=1", String::new(), "query.cursor"),
    ] {
        let reply = http.call(method, path, body).await;
        reply.is_problem(400, words);
        assert!(reply.body["errors"][0]["message"].is_string());
    }
    http.call("POST", runs, " ".repeat((1 << 20) + 1)).await.is_problem(413, "1 MiB");
    http.call("PATCH", JOB, "{}").await.is_problem(405, "PATCH");
    http.get("/nothing").await.is_problem(404, "no route");
    http.call("POST", &format!("{new}/pause"), "").await.is_problem(404, "no job");
    send(http.request("PUT", new).header("if-match", "\"1\"").json(&json!({"run": run})))
        .await
        .is_problem(412, "exist");

    assert_eq!(catalog_size(&bus).await, size);
    assert_eq!(all_runs(&server.client).await, []);
}

use cronjet_client::Client;
use cronjet_client::api::ProblemCode;
use cronjet_rig::{Process, Server, TOKEN, until};

use super::http::{Http, JOB, catalog_size, send};
use crate::support::rig;

#[tokio::test]
async fn every_route_but_the_probes_needs_the_token() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let http = Http::new(&server);
    let of_job = ["", "/history", "/pause", "/resume", "/runs"].map(|suffix| format!("{JOB}{suffix}"));
    let others = [
        "/status",
        "/apply",
        "/jobs",
        "/apps",
        "/apps/shop/jobs",
        "/runs",
        "/runs/1",
        "/runs/1/logs",
        "/runs/1/cancel",
        "/unknown",
        "/healthz",
    ];
    let wrong = ["Bearer ".into(), "Bearer default_token".into(), format!("Bearer {TOKEN}x"), format!("Basic {TOKEN}")];
    for path in of_job.iter().map(String::as_str).chain(others) {
        for method in ["GET", "PUT", "POST", "DELETE"] {
            let request = || http.bare(method, &format!("/api/v1{path}")).body(r#"{"run": {"handler": "h"}}"#);
            let guesses = wrong.iter().map(|header| request().header("authorization", header));
            for request in guesses.chain([request()]) {
                let reply = send(request).await;
                reply.is_problem(401, "token");
                assert_eq!(reply.headers["www-authenticate"], "Bearer");
            }
        }
    }
    assert_eq!(catalog_size(&rig.bus().await).await, 0);

    let stranger = Client::new(server.client.url(), "wrong").unwrap();
    stranger.alive().await.unwrap();
    until("the node is ready", async || stranger.ready().await.is_ok()).await;
    assert_eq!(stranger.status().await.unwrap_err().code(), Some(ProblemCode::Unauthorized));
}

#[tokio::test]
async fn a_node_needs_a_strong_token_or_a_stored_one_and_a_new_one_replaces_it_everywhere() {
    let rig = rig().await;
    let start = |token: Option<&str>| {
        let mut command = rig.cronjet(&["serve", "--roles", "api"]);
        Process::spawn(
            command.env_remove("CRONJET_ADMIN_TOKEN").envs(token.map(|token| ("CRONJET_ADMIN_TOKEN", token))),
        )
    };
    for (token, complaint) in [(Some("fifteen-letters"), "at least 16"), (None, "no token yet")] {
        let mut refused = start(token);
        assert!(!refused.wait().await.success());
        assert!(refused.output().contains(complaint), "{}", refused.output());
    }

    let _first = Server::of(start(Some(TOKEN))).await;
    let second = Server::of(start(None)).await;
    second.client.status().await.unwrap();
    let stored = rig.bus().await.token_hash("admin").await.unwrap().unwrap();
    assert_eq!(stored.len(), 32, "only a hash is stored");

    let _third = Server::of(start(Some("another-long-enough-token"))).await;
    until("the old token is refused", async || second.client.status().await.is_err()).await;
    Client::new(second.client.url(), "another-long-enough-token").unwrap().status().await.unwrap();
}

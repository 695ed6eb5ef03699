use serde_json::json;

use super::shell::Shell;
use crate::support::rig;

const BILLING: &str = "
app: billing
defaults: { timeout: 30m }
jobs:
  - name: invoices
    description: \"tab\\t, escape \\e[2J, \\u202e and 对账\"
    schedules: [{ cron: '30 2 1 1 *', zone: America/New_York }]
    run: { command: [sleep, 5] }
    env: { PORT: 8080 }
    params: { answer: no, zip: 01234, text: \"a\\n  b\\n\", 'null': '~' }
  - { name: spare, run: { handler: h } }
";

#[tokio::test]
async fn apply_previews_shows_a_diff_prunes_and_changes_nothing_on_a_fault() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let shell = Shell::connected(&rig, &server);
    let write = |name, text: &str| std::fs::write(rig.dir().join(name), text).unwrap();
    write("billing.yaml", &format!("\u{feff}{}", BILLING.replace('\n', "\r\n")));
    write("shop.json", r#"[{"app": "shop", "jobs": [{"name": "sync", "run": {"handler": "h"}}]}]"#);
    write("bad.yaml", "app: a\njobs:\n- name: j\n  run: {handler: h}\n  schedules:\n  - cron: 61 * * * *\n");

    shell.run("apply -f shop.json -f bad.yaml").await.fails("bad.yaml:6: jobs[0].schedules[0].cron: bad minute `61`");
    shell.run("apply -f absent.yaml").await.fails("cannot read absent.yaml");
    shell.run("apply -f billing.yaml --dry-run").await.prints(&["2 created", "nothing was changed"]);
    assert_eq!(shell.run("job list --json").await.json(), json!([]));

    let applied = shell.run("apply -f billing.yaml -f shop.json").await;
    assert!(applied.stderr.contains("the app shop has no live executor"), "{applied:?}");
    applied.prints(&["created billing/invoices  next in", "-01-01T07:30:00Z", "3 created"]);
    assert_eq!(shell.pipe(BILLING, "apply -f -").await.stdout, "2 unchanged\n");

    let edited = BILLING.replace("8080", "9090").replace("  - { name: spare", "#");
    let diff = ["-   PORT: \"8080\"", "+   PORT: \"9090\"", "deleted billing/spare", "1 updated, 1 deleted"];
    shell.pipe(&edited, "apply -f - --prune").await.prints(&diff);
    let list = shell.run("job list").await.prints(&["billing/invoices", "30 2 1 1 * (America/New_York)", "shop/sync"]);
    assert_eq!(list.stdout.lines().count(), 3);
}

#[tokio::test]
async fn a_job_is_shown_paused_rolled_back_deleted_and_restored() {
    let rig = rig().await;
    let server = rig.serve_all().await;
    let shell = Shell::connected(&rig, &server);
    shell.pipe(BILLING, "apply -f -").await.prints(&[]);
    shell.run("job rollback billing/invoices").await.fails("never edited");

    shell.run_with(&["job", "pause", "billing/invoices", "--reason", "audit\u{1b}[2J\nx"]).await.prints(&["paused"]);
    let shown = shell.run("job show billing/invoices").await.prints(&["version 1", "audit", "timeout: 30m"]);
    assert_eq!(shell.pipe(&shown.stdout, "apply -f -").await.stdout, "1 unchanged\n");
    shell.run("job list --app billing").await.prints(&["paused"]);

    shell.pipe(&BILLING.replace("30m", "1h"), "apply -f -").await.prints(&["2 updated"]);
    shell.run("job rollback billing/invoices").await.prints(&["back to version 1, as version 3", "+ timeout: 30m"]);
    shell.run("job rollback billing/invoices --to 9").await.fails("no version 9");
    shell.run("job delete billing/invoices").await.prints(&["deleted"]);
    let restored = shell.run("job rollback billing/invoices --to 2 --json").await.json();
    assert_eq!([&restored["timeout"], &restored["paused"]], [&json!("1h"), &json!(true)]);
    shell.run("job resume billing/invoices").await.prints(&["resumed billing/invoices; next in"]);

    let history = shell.run("job history billing/invoices").await.prints(&["timeout", r"audit\u{1b}[2J x"]);
    assert!(!(history.stdout + &shown.stdout).contains('\u{1b}'));
    assert_eq!(shell.run("job history billing/invoices --json").await.json().as_array().unwrap().len(), 7);

    for line in ["job show billing/invoice", "job pause biling/invoices", "run invoices", "runs billing/invoces"] {
        shell.run(line).await.fails("did you mean billing/invoices?");
    }
    for line in ["job list --app biling", "runs --app biling"] {
        shell.run(line).await.fails("did you mean billing?");
    }
}

#[tokio::test]
async fn apply_warns_of_a_handler_that_no_executor_has() {
    let rig = rig().await;
    let (server, _executor) = (rig.serve_all().await, rig.executor("app", "executor", &[]));
    cronjet_rig::until("the executor is alive", async || !server.client.status().await.unwrap().executors.is_empty())
        .await;
    let jobs = "app: app\njobs: [{name: a, run: {handler: typo}}, {name: b, run: {command: [echo]}}]";
    let applied = Shell::connected(&rig, &server).pipe(jobs, "apply -f -").await;
    assert!(applied.stderr.contains("`typo`") && !applied.stderr.contains("@command"), "{applied:?}");
}

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::shell::{Outcome, Shell};

/// The schedule crate checks every vector. Here each costs a process.
const SAMPLE_EVERY: usize = 10;

fn shell() -> Shell {
    Shell::in_folder(Path::new(env!("CARGO_MANIFEST_DIR")))
}

#[tokio::test]
async fn previews_in_the_zone_and_explains_what_it_cannot() {
    let gap = ["next", "30 2 * * *", "--zone", "America/New_York", "--after", "2026-03-07T08:00:00Z", "--count", "1"];
    shell().run_with(&gap).await.prints(&["Sun 2026-03-08 03:00:00 EDT  2026-03-08T07:00:00Z"]);
    assert_eq!(shell().run_with(&[&gap[..], &["--json"]].concat()).await.json(), json!(["2026-03-08T07:00:00Z"]));

    shell().run_with(&["next", "0 0 9 ? * 2-6"]).await.fails("in Quartz, but");
    shell().run_with(&["next", "0 0 0 1 1 ? 2020"]).await.only_remarks("all past");
    assert_eq!(shell().run_with(&["next", "0 0 0 1 1 ? 2020", "--json"]).await.json(), json!([]));
}

#[tokio::test]
async fn a_closed_pipe_ends_the_command_quietly() {
    let mut child = shell().command(&["next", "* * * * *", "--count", "10000"]).spawn().unwrap();
    drop(child.stdout.take());
    let outcome = Outcome::from(child.wait_with_output().await.unwrap());
    assert_eq!((outcome.code, &*outcome.stderr), (Some(141), ""));
}

#[tokio::test]
async fn agrees_with_answers_recorded_from_other_evaluators() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples/cron");
    if !folder.is_dir() {
        // The test harness would swallow `eprintln!`.
        writeln!(std::io::stderr(), "skipping `cronjet next` on the cron vectors: {} is absent", folder.display())
            .unwrap();
        return;
    }
    for dialect in ["unix", "quartz", "spring"] {
        let vectors = std::fs::read_to_string(folder.join(format!("{dialect}.jsonl"))).unwrap();
        assert!(!vectors.is_empty());
        for line in vectors.lines().step_by(SAMPLE_EVERY) {
            check(dialect, &serde_json::from_str(line).unwrap()).await;
        }
    }
}

async fn check(dialect: &str, vector: &Value) {
    let mut arguments = vec!["next", "--json", "--dialect", dialect];
    for (flag, key) in [("--zone", "zone"), ("--after", "after"), ("--", "expr")] {
        arguments.extend(vector[key].as_str().into_iter().flat_map(|value| [flag, value]));
    }
    let outcome = shell().run_with(&arguments).await;
    if vector["refuse"] == true {
        outcome.fails("error: ");
    } else {
        assert_eq!(outcome.json(), vector["next"], "{vector}");
    }
}

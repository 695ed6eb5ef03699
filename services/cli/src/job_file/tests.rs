use serde_json::{Value, json};

use super::*;

fn read_bytes(bytes: &[u8]) -> Result<Value, String> {
    let request = Source::decode("f".into(), bytes).and_then(|source| check(&[source]));
    request.map(|request| json!(request.documents)).map_err(|error| error.to_string())
}

/// A file whose one job has `keys` from line 4 on.
fn job_with(keys: &str) -> String {
    format!("app: a\njobs:\n  - name: j\n    {}\n", keys.replace('\n', "\n    "))
}

#[test]
fn unquoted_numbers_and_words_keep_their_text_where_text_is_wanted() {
    let keys = "run: {command: [true, 5, 1.50, no]}\nenv: {PORT: 8080, MODE: 0755}\nparams: {a: no, b: true, c: 01234}";
    let job = &read_bytes(job_with(keys).as_bytes()).unwrap()[0]["jobs"][0];
    assert_eq!(job["run"]["command"], json!(["true", "5", "1.50", "no"]));
    assert_eq!(job["env"], json!({"PORT": "8080", "MODE": "0755"}));
    assert_eq!(job["params"], json!({"a": "no", "b": true, "c": "01234"}));
}

#[test]
fn the_way_a_file_was_saved_makes_no_difference() {
    let text = job_with("description: Zoë\nrun:\n  command: |\n    echo one\n    echo two");
    let expected = read_bytes(text.as_bytes()).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        format!("---\n# nothing\n---\n{text}---\n").into_bytes(),
        serde_json::to_vec_pretty(&expected).unwrap(),
        expected[0].to_string().into_bytes(),
        utf16,
    ] {
        assert_eq!(read_bytes(&variant), Ok(expected.clone()));
    }
}

#[test]
fn each_fault_has_its_file_line_path_and_cause() {
    let run = "run: {handler: h}";
    let valid = job_with(run);
    for (text, expected) in [
        (job_with("shedules: []"), "f:4: jobs[0].shedules: unknown key `shedules`; did you mean `schedules`?"),
        (job_with("overlap: alow"), "f:4: jobs[0].overlap: unknown value `alow`; did you mean `allow`?"),
        (job_with("timeout: 30"), "f:4: jobs[0].timeout: \"30\" is not a length of time"),
        (job_with("paused: yes"), "f:4: jobs[0].paused: "),
        (job_with("name: again"), "f:4: jobs[0].name: "),
        (job_with("run: echo hi"), "f:4: jobs[0].run: expected a map, as in `run: { command"),
        (job_with("schedules: {every: 1s}"), "f:4: jobs[0].schedules: expected a list, as in"),
        (job_with("schedules:\n- cron: * * * * *"), "f:5: jobs[0].schedules[0].cron: not valid YAML"),
        (job_with("schedules:\n- cron: */5 * * * *"), "f:5: jobs[0].schedules[0].cron: an alias names no anchor"),
        (job_with("shards: two"), "f:4: jobs[0].shards: expected a whole number"),
        (job_with("env: {A: [b]}"), "f:4: jobs[0].env.A: expected text"),
        (job_with("steps: [{name: s}]"), "f:4: jobs[0].steps[0]: the key `run` is missing"),
        (job_with("owner: me"), "f:3: jobs[0]: the job runs nothing"),
        (job_with(&format!("{run}\nschedules:\n- every: 1s\n- cron: 61 * * * *")), "f:7: jobs[0].schedules[1].cron: "),
        (format!("{valid}  - name: k\n    {run}\ndefaults:\n  shards: 0"), "f:8: defaults.shards: must be from 1"),
        (format!("---\n---\n{valid}---\n{valid}"), "f:10: jobs[0].name: a/j is defined twice"),
        ("[{app: a, jobs: []},\n {app: a, jobs: [{name: j}]}]".into(), "f:2: [1].jobs[0]: the job runs nothing"),
        ("jobs: []".into(), "f:1: the key `app` is missing"),
        ("# nothing".into(), "f is empty"),
    ] {
        let complaint = read_bytes(text.as_bytes()).unwrap_err();
        assert!(complaint.starts_with(expected) && !complaint.contains('\n'), "{complaint}\nfor\n{text}");
    }
    assert!(read_bytes(b"app: a\n# Zo\xeb\n").unwrap_err().starts_with("f:2: this is not UTF-8"));
}

#[test]
fn bombs_are_refused() {
    let doubling = (1..40).map(|n| format!("\n  k{n}: &k{n} [*k{0}, *k{0}]", n - 1)).collect::<String>();
    let copies = format!("params: {{a: &a {}, b: [{}]}}", "x".repeat(1 << 20), "*a, ".repeat(10_000));
    let nested = format!("params: {{a: {}{}}}", "[".repeat(200), "]".repeat(200));
    for keys in [format!("params:\n  k0: &k0 x{doubling}"), copies, nested] {
        let complaint = read_bytes(job_with(&keys).as_bytes()).unwrap_err();
        assert!(complaint.contains("too large or too deeply nested"), "{}", &complaint[..complaint.len().min(300)]);
    }
}

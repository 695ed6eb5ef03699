use cronjet_rig::{Signal, TOKEN, eventually};

use super::shell::Shell;
use crate::support::rig;

#[tokio::test]
async fn the_server_comes_from_flags_or_the_dev_file_but_never_from_both() {
    let rig = rig().await;
    let mut server = rig.serve_all().await;
    let (shell, url) = (Shell::in_folder(rig.dir()), server.client.url().to_owned());
    shell.run("runs").await.fails("cronjet dev");
    shell.run(&format!("job list --url {url} --token {TOKEN}")).await.only_remarks("cronjet apply -f");
    shell.run(&format!("runs --url {url} --token wrong")).await.fails("check CRONJET_TOKEN");

    std::fs::create_dir(rig.dir().join(".cronjet")).unwrap();
    let exports = format!("export CRONJET_URL='{url}'\nexport CRONJET_TOKEN='{TOKEN}'\n");
    std::fs::write(rig.dir().join(".cronjet/env"), exports).unwrap();
    shell.run("runs").await.only_remarks("no runs yet");
    shell.run(&format!("runs --url {url}")).await.fails("no token");
    shell.run(&format!("runs --token {TOKEN}")).await.fails("no address");
    let help = Shell::connected(&rig, &server).run("runs --help").await.prints(&["CRONJET_TOKEN"]);
    assert!(!help.stdout.contains(TOKEN));

    server.process.end(Signal::SIGTERM).await;
    shell.run("runs").await.fails("the address in .cronjet/env");
}

#[tokio::test]
async fn status_shows_the_parts_and_fails_while_one_is_down() {
    let mut rig = rig().await;
    let (server, _executor) = (rig.serve_all().await, rig.executor("shop", "packer", &[]));
    let shell = Shell::connected(&rig, &server);
    let healthy = eventually("status shows the executor", async || {
        let status = shell.run("status").await;
        if status.code == Some(0) && status.stdout.contains("packer") { Ok(status) } else { Err(status) }
    });
    healthy.await.prints(&["is healthy", "fsyncs every write", "firing", "@command"]);
    assert_eq!(shell.run("status --json").await.json()["executors"][0]["app"], "shop");

    rig.nats.kill().await.unwrap();
    let down = shell.run("status").await;
    assert!(down.code == Some(1) && down.stdout.contains("problem: NATS"), "{down:?}");
    shell.run("runs").await.only_remarks("warning: history is behind");
}

use std::{fs, thread};

use cronjet_local::{DataDir, Error};

use crate::support::{mode, private_dir, start_nats};

#[test]
fn has_one_user_at_a_time() {
    let temp = private_dir();
    let first = DataDir::open(temp.path().join("new/data")).unwrap();
    assert_eq!(mode(first.path()), 0o700);

    let message = DataDir::open(first.path()).unwrap_err().to_string();
    assert!(message.contains(&format!("in use by process {}", std::process::id())), "{message}");

    drop(first);
    assert!(DataDir::open(temp.path().join("new/data")).is_ok());
}

#[tokio::test]
async fn is_free_again_while_a_child_still_runs() {
    let temp = private_dir();
    let dir = DataDir::open(temp.path()).unwrap();
    let _nats = start_nats(dir.path()).await;
    #[cfg(target_os = "linux")]
    for descriptor in fs::read_dir(format!("/proc/{}/fd", _nats.pid())).unwrap().flatten() {
        assert!(!fs::read_link(descriptor.path()).is_ok_and(|target| target.ends_with("lock")));
    }
    drop(dir);
    assert!(DataDir::open(temp.path()).is_ok());
}

#[test]
fn secrets_are_private_distinct_and_stable() {
    let temp = private_dir();
    let dir = DataDir::open(temp.path()).unwrap();
    let token = dir.secret("token").unwrap();
    assert_eq!(token.len(), 64);
    assert_ne!(token, dir.secret("key").unwrap());
    assert_eq!(mode(&temp.path().join("secrets/token")), 0o600);

    drop(dir);
    assert_eq!(DataDir::open(temp.path()).unwrap().secret("token").unwrap(), token);
}

#[test]
fn racing_threads_get_the_same_secret() {
    let temp = private_dir();
    let dir = DataDir::open(temp.path()).unwrap();
    let secrets = thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| dir.secret("token").unwrap())).map(|thread| thread.join().unwrap())
    });
    assert!(secrets.iter().all(|secret| *secret == secrets[0]));
}

#[test]
fn bad_names_and_emptied_secrets_are_refused() {
    let temp = private_dir();
    let dir = DataDir::open(temp.path()).unwrap();
    assert!(matches!(dir.secret("../lock"), Err(Error::SecretName(_))));

    dir.secret("token").unwrap();
    fs::write(temp.path().join("secrets/token"), "\n").unwrap();
    assert!(matches!(dir.secret("token"), Err(Error::SecretDamaged(_))));
}

//! Which server a command talks to, and with what token.

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use cronjet_client::{Client, TOKEN_VARIABLE, URL_VARIABLE};

/// Where `cronjet dev` leaves its address and token, unless it is given another folder.
const DEV_FILE: &str = ".cronjet/env";

/// A command's own arguments, and those that name the server.
#[derive(Debug, clap::Args)]
pub struct Remote<A: clap::Args> {
    #[command(flatten)]
    args: A,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
struct Connection {
    /// The server's address. Without it, the one that `cronjet dev` wrote to .cronjet/env
    #[arg(long, env = URL_VARIABLE, global = true, help_heading = "Connection")]
    url: Option<String>,
    /// The token for that address
    #[arg(long, env = TOKEN_VARIABLE, hide_env_values = true, global = true, help_heading = "Connection")]
    token: Option<String>,
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Connection").field("url", &self.url).finish_non_exhaustive()
    }
}

impl<A: clap::Args> Remote<A> {
    pub(crate) async fn call(self, command: impl AsyncFnOnce(A, &Client) -> Result<ExitCode>) -> Result<ExitCode> {
        let given = |value: Option<String>| value.filter(|value| !value.is_empty());
        // An address and a token from different places are never paired: either could hand the token to a stranger.
        match (given(self.connection.url), given(self.connection.token)) {
            (Some(url), Some(token)) => command(self.args, &Client::new(url, token)?).await,
            (Some(_), None) => bail!("an address is given but no token: pass --token, or set {TOKEN_VARIABLE}"),
            (None, Some(_)) => bail!("a token is given but no address: pass --url, or set {URL_VARIABLE}"),
            (None, None) => command(self.args, &dev_client()?).await.map_err(blame_dev_file),
        }
    }
}

fn dev_client() -> Result<Client> {
    let text = match std::fs::read_to_string(DEV_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "no server is named: start one with `cronjet dev` in this folder, \
             or set {URL_VARIABLE} and {TOKEN_VARIABLE}, or pass --url and --token"
        ),
        read => read.with_context(|| format!("cannot read {DEV_FILE}"))?,
    };
    let value = |name| exported(&text, name).ok_or_else(|| anyhow!("{DEV_FILE} has no {name}: restart `cronjet dev`"));
    Client::new(value(URL_VARIABLE)?, value(TOKEN_VARIABLE)?).context(DEV_FILE)
}

/// The value that a line of the form `export NAME='value'` gives to `name`.
fn exported(text: &str, name: &str) -> Option<String> {
    let words = text.lines().filter_map(shlex::split).flatten();
    words.filter_map(|word| Some(word.strip_prefix(name)?.strip_prefix('=')?.to_owned())).next_back()
}

fn blame_dev_file(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(cronjet_client::Error::Unreachable { url, cause }) => {
            anyhow!("cannot reach Cronjet at {url}, the address in {DEV_FILE}: {cause}; start it with `cronjet dev`")
        }
        _ => error,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_a_shell_would() {
        let text = "# export A='no'\r\nexport AB='other'\r\nexport A='it'\\''s=1'\r\n";
        assert_eq!(exported(text, "A").as_deref(), Some("it's=1"));
        assert_eq!(exported(text, "B"), None);
    }
}

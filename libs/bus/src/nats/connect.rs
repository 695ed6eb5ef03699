use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use async_nats::{ConnectOptions, Event, ServerAddr, jetstream};
use cronjet_events::{AppName, Prefix, Subjects};
use percent_encoding::percent_decode_str;
use tokio::sync::Notify;

use super::Nats;
use crate::error::Doing;
use crate::{Bus, Error, RealMachine, Result};

/// How long NATS may take to answer before the caller hears of it.
pub(super) const TIMEOUT: Duration = Duration::from_secs(2);

/// Where an installation is.
#[derive(Clone)]
pub struct Connection {
    /// One URL, or several with commas between. `user:password@` or `token@` may come before the host.
    pub url: String,
    /// The first token of its subjects.
    pub prefix: Prefix,
}

impl Bus {
    /// Connects a service. NATS must be there now; later breaks mend themselves.
    pub async fn connect(connection: &Connection) -> Result<Self> {
        Self::open(connection, None).await
    }

    /// Connects an executor of `app`, whose replies go to that app's inbox.
    pub async fn connect_executor(connection: &Connection, app: &AppName) -> Result<Self> {
        Self::open(connection, Some(app)).await
    }

    async fn open(connection: &Connection, app: Option<&AppName>) -> Result<Self> {
        let servers = connection.url.split(',').map(parse).collect::<Result<Vec<_>>>()?;
        let subjects = Subjects::new(connection.prefix.clone());
        let disconnected = Arc::new(Notify::new());
        let on_disconnect = disconnected.clone();
        let client = credentials(&servers[0])
            .name(app.map_or("cronjet".into(), |app| format!("cronjet executor of {app}")))
            .custom_inbox_prefix(subjects.inbox(app))
            .request_timeout(Some(TIMEOUT))
            // A frozen server accepts connections, and holds up the try at the next one.
            .connection_timeout(TIMEOUT)
            // With the defaults, a silent server goes unnoticed for minutes and a returned one for seconds.
            .ping_interval(Duration::from_secs(2))
            .reconnect_delay_callback(|tries| Duration::from_millis(25 * tries.saturating_sub(1).min(10) as u64))
            .event_callback(move |event| {
                observe(&event, &on_disconnect);
                async {}
            })
            .connect(servers.iter().map(without_credentials).collect::<Vec<_>>())
            .await
            .doing(format_args!("be reached at {}:{}", servers[0].host(), servers[0].port()))?;
        let jetstream = jetstream::ContextBuilder::new().timeout(TIMEOUT).build(client.clone());
        let nats = Nats { client, jetstream, subjects: subjects.clone(), disconnected };
        Ok(Self::new(Arc::new(nats), Arc::new(RealMachine), subjects))
    }
}

fn parse(url: &str) -> Result<ServerAddr> {
    let unfit =
        |cause: &dyn Display| Error::Unfit(format!("the NATS URL is not of the form nats://HOST:PORT: {cause}"));
    let server: ServerAddr = url.trim().parse().map_err(|cause| unfit(&cause))?;
    if server.clone().into_inner().has_host() { Ok(server) } else { Err(unfit(&"it has no host")) }
}

/// async-nats does not use the credentials in a URL by itself.
fn credentials(server: &ServerAddr) -> ConnectOptions {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    match (server.username().map(decode), server.password().map(decode)) {
        (Some(user), Some(password)) => ConnectOptions::with_user_and_password(user, password),
        (Some(token), None) => ConnectOptions::with_token(token),
        (None, _) => ConnectOptions::new(),
    }
}

/// async-nats logs the addresses that it is given.
fn without_credentials(server: &ServerAddr) -> ServerAddr {
    let mut url = server.clone().into_inner();
    url.set_password(None).and(url.set_username("")).expect("a server's URL has a host");
    ServerAddr::from_url(url).expect("its scheme was accepted before")
}

fn observe(event: &Event, disconnected: &Notify) {
    match event {
        Event::Disconnected => {
            tracing::warn!("lost the connection to NATS");
            disconnected.notify_waiters();
        }
        Event::ServerError(_) | Event::SlowConsumer(_) => tracing::warn!(%event, "trouble with NATS"),
        _ => tracing::debug!(%event, "NATS connection"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_a_url_with_no_host() {
        assert!(["", "nats://", "nats:///path"].into_iter().all(|url| parse(url).is_err()));
    }

    #[test]
    fn no_secret_stays_in_an_address() {
        for url in ["tls://me:secret@nats.example:4000", "tls://secret@nats.example:4000"] {
            assert_eq!(without_credentials(&url.parse().unwrap()).into_inner().as_str(), "tls://nats.example:4000");
        }
    }
}

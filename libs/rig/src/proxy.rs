use std::net::SocketAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

/// How a [`Proxy`] treats its connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// Bytes pass.
    Up,
    /// Connections stay open and nothing passes, as when packets are lost. What was sent arrives once it is up again.
    Stalled,
    /// Connections are closed, and new ones too.
    Cut,
}

/// A TCP proxy on loopback, which ends when it is dropped.
pub struct Proxy {
    address: SocketAddr,
    target: SocketAddr,
    link: watch::Sender<Link>,
    _accepting: JoinSet<()>,
}

impl Proxy {
    /// Starts a proxy to `target`, whose link is up.
    pub async fn start(target: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let (address, (link, watched)) = (listener.local_addr().expect("its address"), watch::channel(Link::Up));
        let mut accepting = JoinSet::new();
        accepting.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(relay(client, target, watched.clone()));
                while connections.try_join_next().is_some() {}
            }
        });
        Self { address, target, link, _accepting: accepting }
    }

    /// Starts a proxy to the loopback address in a URL such as `nats://user:password@127.0.0.1:4000`.
    pub async fn before(url: &str) -> Self {
        let address = url.split(['/', '@']).find_map(|part| part.parse().ok());
        Self::start(address.expect("a URL with an IP address and a port")).await
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// `url`, with the proxy in place of its target.
    pub fn reroute(&self, url: &str) -> String {
        url.replace(&self.target.to_string(), &self.address.to_string())
    }

    /// Changes the link, for present connections and later ones.
    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }
}

async fn relay(mut client: TcpStream, target: SocketAddr, mut link: watch::Receiver<Link>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(target).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    let (up, down) = (pass(from_client, to_server, link.clone()), pass(from_server, to_client, link.clone()));
    tokio::select! {
        biased;
        _ = link.wait_for(|link| *link == Link::Cut) => Ok(()),
        ended = up => ended,
        ended = down => ended,
    }
}

async fn pass(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, mut link: watch::Receiver<Link>) -> std::io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    loop {
        let read = from.read(&mut buffer).await?;
        if link.wait_for(|link| *link == Link::Up).await.is_err() || read == 0 {
            return Ok(());
        }
        to.write_all(&buffer[..read]).await?;
    }
}

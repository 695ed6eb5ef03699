//! Loopback ports that stay ours, even while their server is down.

use std::net::{Ipv4Addr, UdpSocket};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use tokio::net::TcpSocket;

use crate::error::{Error, Result};
use crate::{files, wait};

/// Below the ports that Linux and macOS give to outgoing connections, which could otherwise take a stopped server's.
const CANDIDATES: Range<u16> = 15_000..32_000;
const RANDOM_TRIES: usize = 200;
/// A port that was just released stays bound while another thread's child is between fork and exec.
const RELEASE_GRACE: Duration = Duration::from_millis(500);

/// A TCP port, reserved against every other user of this crate by holding the UDP port of the same number.
#[derive(Debug)]
struct Reservation {
    port: u16,
    _marker: UdpSocket,
}

impl Reservation {
    fn of(port: u16) -> io::Result<Self> {
        let marker = UdpSocket::bind((Ipv4Addr::LOCALHOST, port))?;
        // Binds as the servers do, so that connections in TIME_WAIT do not count as use.
        let probe = TcpSocket::new_v4()?;
        probe.set_reuseaddr(true)?;
        probe.bind((Ipv4Addr::LOCALHOST, port).into())?;
        Ok(Self { port, _marker: marker })
    }

    async fn of_previous(port: u16) -> Option<Self> {
        let mut reservation = None;
        wait::until(RELEASE_GRACE, || {
            reservation = Self::of(port).ok();
            reservation.is_some()
        })
        .await;
        if reservation.is_none() {
            tracing::warn!(port, "the port used last time is taken; choosing another");
        }
        reservation
    }

    fn of_any() -> Result<Self> {
        let attempt = || Self::of(rand::random_range(CANDIDATES));
        (1..RANDOM_TRIES).find_map(|_| attempt().ok()).map_or_else(attempt, Ok).map_err(Error::NoFreePort)
    }
}

/// The ports of one server.
#[derive(Debug)]
pub(crate) struct Ports(Vec<Reservation>);

impl Ports {
    /// Reserves `count` ports, preferring those that were last remembered in `dir`.
    pub(crate) async fn reserve(dir: &Path, count: usize) -> Result<Self> {
        let remembered = fs::read_to_string(dir.join("ports")).unwrap_or_default();
        let mut previous = remembered.split_whitespace().filter_map(|word| word.parse().ok());
        let mut reservations = Vec::new();
        for _ in 0..count {
            let kept = match previous.next().filter(|port| *port != 0) {
                Some(port) => Reservation::of_previous(port).await,
                None => None,
            };
            reservations.push(kept.map_or_else(Reservation::of_any, Ok)?);
        }
        Ok(Self(reservations))
    }

    /// Reserves as many ports again, none of them the same.
    pub(crate) fn others(&self) -> Result<Self> {
        self.0.iter().map(|_| Reservation::of_any()).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn remember(&self, dir: &Path) -> Result<()> {
        let lines: String = self.0.iter().map(|reservation| format!("{}\n", reservation.port)).collect();
        files::write_private(&dir.join("ports"), &lines)
    }

    pub(crate) fn get(&self, index: usize) -> u16 {
        self.0[index].port
    }
}

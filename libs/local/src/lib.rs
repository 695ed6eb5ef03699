//! A private nats-server and Postgres on this machine.
//!
//! Both listen on loopback only, behind generated passwords, and fsync what they acknowledge. They end when their
//! handle is dropped and, on Linux, when this process dies. Whatever a crash leaves behind is cleared by the next
//! start on the same directory.
//!
//! ```no_run
//! use cronjet_local::{DataDir, Nats, NatsOptions, Postgres, PostgresOptions};
//!
//! # async fn example() -> cronjet_local::Result<()> {
//! let dir = DataDir::open(".cronjet")?;
//! let (mut nats, mut postgres) = tokio::try_join!(
//!     Nats::start(dir.path(), NatsOptions::default()),
//!     Postgres::start(dir.path(), PostgresOptions::default()),
//! )?;
//! println!("NATS_URL={}\nDATABASE_URL={}", nats.url(), postgres.url());
//! tokio::select! {
//!     error = nats.exited() => return Err(error),
//!     error = postgres.exited() => return Err(error),
//!     _ = tokio::signal::ctrl_c() => {}
//! }
//! nats.stop().await?;
//! postgres.stop().await
//! # }
//! ```

mod data_dir;
mod error;
mod files;
mod leftover;
mod log;
mod nats;
mod ports;
mod postgres;
mod process;
mod programs;
mod server;
mod wait;

pub use data_dir::DataDir;
pub use error::{Error, Result};
pub use nats::{Nats, NatsOptions};
pub use postgres::{Postgres, PostgresOptions};

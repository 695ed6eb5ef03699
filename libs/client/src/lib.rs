//! A client for Cronjet's HTTP API.
//!
//! ```no_run
//! use cronjet_client::{Client, api::SubmitRequest};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::from_env()?;
//! let submitted = client.submit(&"billing/invoices".parse()?, &SubmitRequest::default()).await?;
//! println!("run {} is {}", submitted.id, client.run(submitted.id).await?.run.status);
//! # Ok(())
//! # }
//! ```
//!
//! No call is retried. Each is safe to repeat, except a submit that has no `key`.

mod answer;
mod error;
mod routes;
mod transport;

pub use answer::{Fetched, Written};
pub use cronjet_events::{AppName, JobName, JobRef, Json, RunId, RunStatus, Timestamp, api, job};
pub use error::{Error, Result};
pub use transport::{Client, TOKEN_VARIABLE, URL_VARIABLE, http_builder};

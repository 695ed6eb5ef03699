//! Write Cronjet job handlers in Rust.
//!
//! A handler is a plain `async fn` with typed parameters and a typed result. A [`Worker`] connects out to NATS, and
//! needs no open port and no database.
//!
//! ```no_run
//! use cronjet_worker::{Context, Failure, Job, Worker};
//!
//! #[derive(serde::Deserialize)]
//! struct Render {
//!     batch: u32,
//! }
//!
//! const RENDER: Job<Render, u32> = Job::new("invoices.render");
//!
//! async fn render(ctx: Context, params: Render) -> Result<u32, Failure> {
//!     let day = ctx.scheduled_at().date_naive();
//!     let template = ctx.until_cancelled(tokio::fs::read("invoice.html")).await??;
//!     ctx.log(format!("rendering {} invoices of {day} from {} bytes", params.batch, template.len()));
//!     Ok(params.batch)
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), cronjet_worker::Error> {
//!     Worker::from_env("billing")?.register(RENDER, render).run().await
//! }
//! ```
//!
//! An attempt starts at most once, but one that is lost is followed by another. Make outside effects safe to repeat,
//! or fence them with [`Context::run_id`] and [`Context::attempt`].

mod attempt;
mod context;
mod driver;
mod failure;
mod handler;
mod ledger;
mod logs;
mod signal;
mod worker;

pub use context::{Context, Shard};
pub use cronjet_bus::Connection;
pub use cronjet_events::{LogStream, RunId};
pub use failure::Failure;
pub use handler::{Job, NoParams};
pub use logs::LINE_BYTES;
pub use signal::shutdown_signal;
pub use worker::{Error, Worker};

//! The words for how things stand and how they ended.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares an enum of plain words, which are the same in JSON, in SQL and on a command line.
macro_rules! word_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $word:literal => $variant:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// The word for it.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.to_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(format!("{text:?} is not one of {}", [$($word),+].join(", "))),
                }
            }
        }
    };
}

word_enum! {
    /// Where a run stands.
    RunStatus {
        /// Submitted for a time that has not come.
        "scheduled" => Scheduled,
        /// Due, and waiting for an executor or for an earlier run.
        "queued" => Queued,
        /// An attempt of it runs.
        "running" => Running,
        /// Cancelled, while an attempt of it still runs.
        "stopping" => Stopping,
        /// Every shard succeeded.
        "succeeded" => Succeeded,
        /// A shard failed.
        "failed" => Failed,
        /// A shard ran past its `timeout`.
        "timed_out" => TimedOut,
        /// An operator cancelled it, or deleted its job.
        "cancelled" => Cancelled,
        /// It was queued for too long.
        "expired" => Expired,
        /// Not a run but a record of instants that became none.
        "skipped" => Skipped,
    }
}

impl RunStatus {
    /// Whether the status will never change.
    pub const fn is_finished(self) -> bool {
        !matches!(self, Self::Scheduled | Self::Queued | Self::Running | Self::Stopping)
    }
}

word_enum! {
    /// How an attempt ended.
    Outcome {
        /// The handler returned a result.
        "succeeded" => Succeeded,
        /// The handler returned a failure, or panicked.
        "failed" => Failed,
        /// It was stopped at its `timeout`.
        "timed_out" => TimedOut,
        /// It was stopped because its run was cancelled.
        "cancelled" => Cancelled,
        /// Its executor vanished, lost its lease, or had to shut down.
        "lost" => Lost,
    }
}

word_enum! {
    /// Why an instant became no run.
    SkipReason {
        /// No timer was there to fire it in time.
        "missed" => Missed,
        /// The job's backlog was full.
        "backlog" => Backlog,
        /// The job was paused.
        "paused" => Paused,
    }
}

word_enum! {
    /// Where a line of a log came from.
    LogStream {
        /// A process's standard output, or a handler's own line.
        "stdout" => Stdout,
        /// A process's standard error.
        "stderr" => Stderr,
        /// Cronjet itself.
        "system" => System,
    }
}

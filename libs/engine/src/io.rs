//! What goes into the engine, and what comes out.

use std::sync::Arc;
use std::time::Duration;

use cronjet_events::catalog::JobRecord;
use cronjet_events::command::{Command, Reply};
use cronjet_events::work::{Claimant, Group, Heartbeat, Offer, Report};
use cronjet_events::{AppName, AttemptId, ProcessId, Timestamp};

/// The two clocks that decisions go by.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// The time of day, for schedules. It may step either way.
    pub wall: Timestamp,
    /// For leases: how long the node has heard NATS. It never goes back, and never outruns real time.
    pub heard: Duration,
}

/// The subject on which an answer is awaited.
pub type ReplyTo = Arc<str>;

/// Something that the owner has heard. Any input may come twice.
#[derive(Clone, Debug)]
pub enum Input {
    /// A job changed in CATALOG.
    Job {
        /// The job as it now stands.
        job: Arc<JobRecord>,
        /// When CATALOG stored it.
        at: Timestamp,
    },
    /// All of CATALOG up to this sequence has been pushed.
    CatalogRead(u64),
    /// An attempt ended.
    Report {
        /// The app that the message's subject names.
        app: AppName,
        /// How it ended.
        report: Report,
    },
    /// All of REPORTS up to this sequence has been pushed.
    ReportsRead(u64),
    /// A request from the API.
    Command {
        /// The request.
        command: Command,
        /// Where to answer.
        reply: ReplyTo,
    },
    /// An executor asks to start what it was offered.
    Claim {
        /// The app that the message's subject names.
        app: AppName,
        /// Who asks.
        claimant: Claimant,
        /// What it has slots for.
        accepted: Vec<Offer>,
        /// What it hands back.
        declined: Vec<Offer>,
        /// Where to answer.
        reply: ReplyTo,
    },
    /// An executor is alive.
    Heartbeat {
        /// The app that the message's subject names.
        app: AppName,
        /// Its process.
        process: ProcessId,
        /// What it says.
        heartbeat: Heartbeat,
        /// How long ago NATS stored it.
        age: Duration,
    },
    /// A heartbeat was replaced by a later one before it could be read. Nobody knows what it listed.
    HeartbeatMissed,
    /// Answers [`Effect::CatchUp`]: every heartbeat and report that NATS held at that `heard` time has been pushed.
    CaughtUp(Duration),
}

/// Something for the owner to do. Each is safe to repeat, and to lose.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Publish one message of offers.
    Offer {
        /// The app.
        app: AppName,
        /// Its queue group.
        group: Group,
        /// The offers.
        offers: Vec<Offer>,
        /// Whether earlier offers to this queue went unclaimed, as they do when the group is gone.
        in_doubt: bool,
    },
    /// Answer a claim.
    Grant {
        /// Where.
        to: ReplyTo,
        /// The grant lines, perhaps none.
        payload: Vec<u8>,
    },
    /// Answer a command.
    Reply {
        /// Where.
        to: ReplyTo,
        /// The answer.
        reply: Reply,
    },
    /// Tell an executor to stop an attempt.
    Stop {
        /// The executor's app.
        app: AppName,
        /// Its process.
        process: ProcessId,
        /// The attempt.
        attempt: AttemptId,
    },
    /// A lease seems to have run out at this `heard` time. Read heartbeats to their end, then reports to theirs, and
    /// then push [`Input::CaughtUp`]: an owner that is merely behind must not call an attempt lost.
    CatchUp(Duration),
    /// Tell the operator.
    Warn(String),
}

impl Effect {
    /// Whether it would do harm coming from an owner that has been replaced. An offer does none: it permits nothing.
    pub(crate) fn needs_fence(&self) -> bool {
        matches!(self, Self::Grant { .. } | Self::Reply { .. } | Self::Stop { .. })
    }
}

/// The outcome of one round of deciding.
#[derive(Debug)]
pub struct Decision {
    /// The journal message, which must be appended before any effect is carried out.
    pub message: Option<Vec<u8>>,
    /// What to do then.
    pub effects: Vec<Effect>,
}

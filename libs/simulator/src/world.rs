//! What all the processes of a simulation share.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use cronjet_events::{Subjects, Timestamp};
use tokio::time::Instant;

use crate::broker::Server;
use crate::dice::Dice;
use crate::evidence::Evidence;

/// 2027-01-04T10:00:00Z
const START_MILLIS: i64 = 1_799_056_800_000;

pub(crate) struct World {
    pub(crate) dice: Dice,
    pub(crate) subjects: Subjects,
    start: Instant,
    server: Mutex<Server>,
    weather: Mutex<Weather>,
    evidence: Mutex<Evidence>,
}

/// The faults that concern everybody. Chances are in percent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Weather {
    /// That a call or a message takes a few milliseconds.
    pub(crate) slow: u64,
    /// That a call is lost, goes unanswered, or lands late.
    pub(crate) failed_calls: u64,
    /// That a message is lost, comes twice, or is overtaken.
    pub(crate) failed_messages: u64,
    /// That a reader of a stream falls behind.
    pub(crate) lagging: u64,
    /// The broker is away until then.
    pub(crate) away_until: Duration,
    /// Its storage is full until then.
    pub(crate) full_until: Duration,
    /// How far every clock, the broker's too, has been set.
    pub(crate) clock_millis: i64,
    /// The furthest forward that it has been set.
    pub(crate) furthest_millis: i64,
}

impl World {
    pub(crate) fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self {
            dice: Dice::new(seed),
            subjects: Subjects::default(),
            start: Instant::now(),
            server: Mutex::default(),
            weather: Mutex::default(),
            evidence: Mutex::default(),
        })
    }

    /// True time, which no process can read.
    pub(crate) fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// The time of day by the broker's clock.
    pub(crate) fn wall(&self) -> Timestamp {
        Timestamp::from_millis(START_MILLIS + self.weather().clock_millis) + self.elapsed()
    }

    /// What the broker's clock would read had it never been set back. A timer that has not heard of that goes by this.
    pub(crate) fn furthest_wall(&self) -> Timestamp {
        Timestamp::from_millis(START_MILLIS + self.weather().furthest_millis) + self.elapsed()
    }

    pub(crate) fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    pub(crate) fn weather(&self) -> Weather {
        *self.weather.lock().unwrap()
    }

    pub(crate) fn change_weather(&self, change: impl FnOnce(&mut Weather)) {
        change(&mut self.weather.lock().unwrap());
    }

    pub(crate) fn evidence(&self) -> MutexGuard<'_, Evidence> {
        self.evidence.lock().unwrap()
    }

    /// Does something after a delay, whatever has become of the process that caused it.
    pub(crate) fn after(self: &Arc<Self>, delay: Duration, deed: impl FnOnce(&Arc<Self>) + Send + 'static) {
        if delay.is_zero() {
            return deed(self);
        }
        let (world, due) = (self.clone(), Instant::now() + delay);
        tokio::spawn(async move {
            tokio::time::sleep_until(due).await;
            deed(&world);
        });
    }
}

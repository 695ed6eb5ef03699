//! A simulated process: a set of tasks that can be frozen or killed together, with a clock and a link of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, SystemTime};

use cronjet_bus::{Bus, Machine};
use cronjet_events::{AppName, Timestamp};
use futures_util::future::{BoxFuture, poll_fn};
use tokio::task::{AbortHandle, JoinHandle};
use tracing::Instrument;

use crate::broker::Link;
use crate::world::World;

/// A process that is polled this often with no time passing is spinning.
const SPIN_POLLS: u32 = 200_000;

#[derive(Clone)]
pub(crate) struct Process(Arc<Inner>);

struct Inner {
    world: Arc<World>,
    name: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    tasks: Vec<AbortHandle>,
    died: Option<Duration>,
    frozen_until: Duration,
    /// From and until when.
    freezes: Vec<(Duration, Duration)>,
    sleepers: Vec<Waker>,
    cut_until: Duration,
    clock_millis: i64,
    fuse: Option<(u64, Stroke)>,
    polls: (Duration, u32),
}

/// What can befall a process between any two of its steps.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stroke {
    Kill,
    Freeze(Duration),
    CutLink(Duration),
}

impl Process {
    pub(crate) fn start(world: &Arc<World>, name: &str) -> Self {
        Self(Arc::new(Inner { world: world.clone(), name: name.into(), state: Mutex::default() }))
    }

    pub(crate) fn world(&self) -> &Arc<World> {
        &self.0.world
    }

    pub(crate) fn name(&self) -> &str {
        &self.0.name
    }

    /// A service's connection, or that of an executor of `app`.
    pub(crate) fn bus(&self, app: Option<&AppName>) -> Bus {
        Bus::new(Arc::new(Link::new(self.clone(), app)), Arc::new(self.clone()), self.world().subjects.clone())
    }

    /// Runs the process's main task. It exits when that ends.
    pub(crate) fn run(&self, main: impl Future<Output = ()> + Send + 'static) {
        let process = self.clone();
        let main = async move {
            main.await;
            process.strike(Stroke::Kill);
        };
        self.spawn(Box::pin(main.instrument(tracing::info_span!("process", name = self.name()))));
    }

    pub(crate) fn strike(&self, stroke: Stroke) {
        let (mut state, now) = (self.state(), self.world().elapsed());
        tracing::info!(process = self.name(), ?stroke, "fault");
        match stroke {
            Stroke::Kill => {
                state.died.get_or_insert(now);
                state.tasks.drain(..).for_each(|task| task.abort());
            }
            Stroke::CutLink(length) => state.cut_until = state.cut_until.max(now + length),
            Stroke::Freeze(length) => {
                state.frozen_until = state.frozen_until.max(now + length);
                state.freezes.push((now, now + length));
                drop(state);
                let process = self.clone();
                self.world().after(length, move |_| {
                    let sleepers = std::mem::take(&mut process.state().sleepers);
                    sleepers.into_iter().for_each(Waker::wake);
                });
            }
        }
    }

    /// Strikes once the process has taken so many more [steps](Self::step), or with `None` calls that off.
    pub(crate) fn set_fuse(&self, fuse: Option<(u64, Stroke)>) {
        self.state().fuse = fuse;
    }

    /// Marks a point at which the process talks to the broker. It goes on only while it is alive and not frozen.
    pub(crate) async fn step(&self) {
        let burnt = self.state().fuse.take_if(|(steps, _)| {
            *steps = steps.saturating_sub(1);
            *steps == 0
        });
        if let Some((_, stroke)) = burnt {
            self.strike(stroke);
        }
        poll_fn(|context| self.poll_awake(context)).await;
    }

    pub(crate) fn set_clock(&self, millis: i64) {
        tracing::info!(process = self.name(), millis, "fault: its clock is set");
        self.state().clock_millis = millis;
    }

    /// How long it will be out of the broker's reach, as things stand.
    pub(crate) fn offline_for(&self) -> Duration {
        self.state().cut_until.max(self.world().weather().away_until).saturating_sub(self.world().elapsed())
    }

    pub(crate) fn died(&self) -> Option<Duration> {
        self.state().died
    }

    pub(crate) fn was_frozen(&self, from: Duration, until: Duration) -> bool {
        self.state().freezes.iter().any(|(start, end)| *start <= until && from <= *end)
    }

    fn poll_awake(&self, context: &Context<'_>) -> Poll<()> {
        let (mut state, now) = (self.state(), self.world().elapsed());
        state.polls = (now, if state.polls.0 == now { state.polls.1 + 1 } else { 0 });
        if state.polls.1 > SPIN_POLLS {
            drop(state);
            self.fail("spins without letting time pass");
            return Poll::Pending;
        }
        if state.died.is_none() && now >= state.frozen_until {
            return Poll::Ready(());
        }
        state.sleepers.push(context.waker().clone());
        Poll::Pending
    }

    fn fail(&self, how: &str) {
        self.world().evidence().crashes.push(format!("{} {how}", self.name()));
        self.strike(Stroke::Kill);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap()
    }
}

impl Machine for Process {
    fn wall(&self) -> SystemTime {
        let wall = Timestamp::from_millis(self.world().wall().millis() + self.state().clock_millis);
        SystemTime::UNIX_EPOCH + wall.since(Timestamp::EPOCH)
    }

    fn random(&self) -> u64 {
        self.world().dice.number(0..=u64::MAX)
    }

    fn spawn(&self, mut task: BoxFuture<'static, ()>) -> JoinHandle<()> {
        let process = self.clone();
        let handle = tokio::spawn(poll_fn(move |context| {
            std::task::ready!(process.poll_awake(context));
            catch_unwind(AssertUnwindSafe(|| task.as_mut().poll(context))).unwrap_or_else(|_| {
                process.fail("panicked");
                Poll::Ready(())
            })
        }));
        let mut state = self.state();
        state.tasks.retain(|task| !task.is_finished());
        state.tasks.push(handle.abort_handle());
        handle
    }

    fn compute(&self, work: Box<dyn FnOnce() + Send>) {
        work();
    }
}

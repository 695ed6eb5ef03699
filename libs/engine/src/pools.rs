//! Matches attempts that may start with executors that have room. None of it is journaled: a new owner offers afresh.
//!
//! No more is offered than the live executors have free slots for. So the backlog waits here, oldest run first, and no
//! offer waits in a stream behind a slow job.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use cronjet_events::work::{Group, Heartbeat, Offer};
use cronjet_events::{AppName, HandlerName, ProcessId, QueueName, RunId};
use rustc_hash::FxHashMap;

use crate::Effect;

/// An offer that nobody has claimed after this long is made again.
const OFFER_LIFE: Duration = Duration::from_secs(2);
/// The most offers in one message.
const PACK: usize = 256;

/// Where an attempt waits.
pub(crate) struct Lane {
    pub(crate) app: AppName,
    pub(crate) queue: QueueName,
    pub(crate) handler: HandlerName,
}

#[derive(Default)]
pub(crate) struct Pools {
    pools: Vec<Pool>,
    by_queue: FxHashMap<(AppName, QueueName), usize>,
    /// The pools in which something waits.
    busy: BTreeSet<usize>,
    offered: FxHashMap<Offer, Offered>,
    expiry: VecDeque<(Duration, Offer)>,
    /// Running attempts, by executor.
    load: FxHashMap<ProcessId, u32>,
}

/// One queue of one app.
struct Pool {
    app: AppName,
    queue: QueueName,
    ready: BTreeMap<HandlerName, BTreeSet<Offer>>,
    executors: BTreeMap<ProcessId, Executor>,
    /// Unanswered offers, by group.
    unanswered: FxHashMap<u64, u32>,
    /// Whether an offer has expired since the last was made.
    in_doubt: bool,
}

struct Executor {
    group: u64,
    handlers: Arc<BTreeSet<HandlerName>>,
    slots: u32,
    live_until: Duration,
}

struct Offered {
    pool: usize,
    group: u64,
    expires: Duration,
}

/// The free slots of a group.
struct Room {
    handlers: Arc<BTreeSet<HandlerName>>,
    slots: u32,
    executors: usize,
}

impl Pools {
    pub(crate) fn enqueue(&mut self, lane: Lane, offer: Offer) {
        if !self.offered.contains_key(&offer) {
            let index = self.pool(lane.app, lane.queue);
            self.pools[index].ready.entry(lane.handler).or_default().insert(offer);
            self.busy.insert(index);
        }
    }

    /// Forgets what waits of a run that needs nothing more.
    pub(crate) fn withdraw(&mut self, lane: Lane, run: RunId) {
        let index = self.pool(lane.app, lane.queue);
        if let Some(ready) = self.pools[index].ready.get_mut(&lane.handler) {
            let bound = |step, shard, attempt| Offer { run, step, shard, attempt };
            ready.extract_if(bound(0, 0, 0)..=bound(u16::MAX, u32::MAX, u32::MAX), |_| true).for_each(drop);
        }
    }

    /// Frees the slot that an offer was holding.
    pub(crate) fn settle(&mut self, offer: Offer) {
        if let Some(Offered { pool, group, .. }) = self.offered.remove(&offer) {
            count_down(&mut self.pools[pool].unanswered, group);
        }
        if self.offered.is_empty() {
            self.expiry.clear();
        }
    }

    /// Settles and gives an offer that has gone unanswered for too long.
    pub(crate) fn pop_expired(&mut self, heard: Duration) -> Option<Offer> {
        while let Some((expires, offer)) = self.expiry.pop_front_if(|(expires, _)| *expires <= heard) {
            if let Some(offered) = self.offered.get(&offer).filter(|offered| offered.expires == expires) {
                self.pools[offered.pool].in_doubt = true;
                self.settle(offer);
                return Some(offer);
            }
        }
        None
    }

    pub(crate) fn next_expiry(&self) -> Option<Duration> {
        self.expiry.front().map(|(expires, _)| *expires)
    }

    pub(crate) fn occupy(&mut self, process: ProcessId) {
        *self.load.entry(process).or_default() += 1;
    }

    pub(crate) fn vacate(&mut self, process: ProcessId) {
        count_down(&mut self.load, process);
    }

    pub(crate) fn hear(
        &mut self,
        app: AppName,
        process: ProcessId,
        beat: &Heartbeat,
        heard: Duration,
        live_for: Duration,
    ) {
        let index = self.pool(app, beat.queue.clone());
        let (group, handlers) = (beat.group().handlers, beat.handlers.clone());
        let executors = &mut self.pools[index].executors;
        executors.insert(process, Executor { group, handlers, slots: beat.slots, live_until: heard + live_for });
        executors.retain(|_, executor| executor.live_until > heard);
    }

    /// Offers what there is room for. What waits but is no longer `wanted` is dropped on the way.
    pub(crate) fn offer(&mut self, heard: Duration, wanted: impl Fn(Offer) -> bool, effects: &mut Vec<Effect>) {
        let Self { pools, busy, offered, expiry, load, .. } = self;
        busy.retain(|&index| {
            let pool = &mut pools[index];
            let in_doubt = std::mem::take(&mut pool.in_doubt);
            for (group, room) in pool.rooms(load, heard) {
                let waiting = std::iter::from_fn(|| pool.pop_oldest(&room.handlers));
                let offers: Vec<Offer> = waiting.filter(|offer| wanted(*offer)).take(room.slots as usize).collect();
                let expires = heard + OFFER_LIFE;
                offered.extend(offers.iter().map(|offer| (*offer, Offered { pool: index, group, expires })));
                expiry.extend(offers.iter().map(|offer| (expires, *offer)));
                // An executor pulls one message at a time, so a share for each spreads the work.
                for pack in offers.chunks(offers.len().div_ceil(room.executors).clamp(1, PACK)) {
                    *pool.unanswered.entry(group).or_default() += pack.len() as u32;
                    let group = Group { queue: pool.queue.clone(), handlers: group };
                    effects.push(Effect::Offer { app: pool.app.clone(), group, offers: pack.to_vec(), in_doubt });
                }
            }
            pool.ready.retain(|_, offers| !offers.is_empty());
            !pool.ready.is_empty()
        });
    }

    fn pool(&mut self, app: AppName, queue: QueueName) -> usize {
        *self.by_queue.entry((app, queue)).or_insert_with_key(|(app, queue)| {
            let (app, queue) = (app.clone(), queue.clone());
            self.pools.push(Pool {
                app,
                queue,
                ready: [].into(),
                executors: [].into(),
                unanswered: FxHashMap::default(),
                in_doubt: false,
            });
            self.pools.len() - 1
        })
    }
}

impl Pool {
    /// The groups that have free slots, the roomiest first.
    fn rooms(&self, load: &FxHashMap<ProcessId, u32>, heard: Duration) -> Vec<(u64, Room)> {
        let mut rooms = BTreeMap::new();
        for (process, executor) in &self.executors {
            let free = executor.slots.saturating_sub(load.get(process).copied().unwrap_or(0));
            if free > 0 && executor.live_until > heard {
                let empty = || Room { handlers: executor.handlers.clone(), slots: 0, executors: 0 };
                let room = rooms.entry(executor.group).or_insert_with(empty);
                room.slots = room.slots.saturating_add(free);
                room.executors += 1;
            }
        }
        let mut rooms: Vec<_> = rooms.into_iter().collect();
        for (group, room) in &mut rooms {
            room.slots = room.slots.saturating_sub(self.unanswered.get(group).copied().unwrap_or(0));
        }
        rooms.sort_by_key(|(_, room)| std::cmp::Reverse(room.slots));
        rooms
    }

    fn pop_oldest(&mut self, handlers: &BTreeSet<HandlerName>) -> Option<Offer> {
        let lanes = self.ready.iter_mut().filter(|(handler, offers)| !offers.is_empty() && handlers.contains(*handler));
        lanes.min_by_key(|(_, offers)| offers.first().copied())?.1.pop_first()
    }
}

fn count_down<K: std::hash::Hash + Eq>(counts: &mut FxHashMap<K, u32>, key: K) {
    match counts.get_mut(&key) {
        Some(count) if *count > 1 => *count -= 1,
        _ => drop(counts.remove(&key)),
    }
}

//! Carries out the engine's effects, packing those that have the same address.

use std::collections::BTreeMap;

use cronjet_engine::Effect;
use cronjet_events::command::ReplyLine;
use cronjet_events::limits::MESSAGE_BYTES;
use cronjet_events::lines::{self, Line};
use cronjet_events::work::{ControlLine, Stop, TriggerLine};

use super::feeds::Feeds;
use crate::Shared;

pub(super) async fn carry_out(shared: &Shared, effects: Vec<Effect>, feeds: &mut Feeds) {
    let (bus, subjects) = (&shared.bus, shared.bus.subjects());
    let mut packed = Packed::default();
    for effect in effects {
        match effect {
            Effect::Grant { to, payload } => bus.tell(to.to_string(), payload).await,
            Effect::Reply { to, reply } => packed.add(&to, &ReplyLine::Reply(reply)),
            Effect::Stop { app, process, attempt } => {
                packed.add(&subjects.control(&app, process), &ControlLine::Stop(Stop { attempt }));
            }
            Effect::Offer { app, group, offers, in_doubt } => {
                let mut payload = Vec::new();
                offers.into_iter().for_each(|offer| lines::write(&mut payload, &TriggerLine::Offer(offer)));
                shared.groups.offer(app, group, payload, in_doubt).await;
            }
            Effect::CatchUp(as_of) => feeds.catch_up(as_of),
            Effect::Warn(warning) => tracing::warn!("{warning}"),
        }
    }
    for (subject, payloads) in packed.0 {
        for payload in payloads {
            bus.tell(subject.clone(), payload).await;
        }
    }
}

/// Payloads by subject.
#[derive(Default)]
struct Packed(BTreeMap<String, Vec<Vec<u8>>>);

impl Packed {
    fn add(&mut self, subject: &str, line: &impl Line) {
        let payloads = self.0.entry(subject.into()).or_default();
        match payloads.last_mut().filter(|payload| payload.len() < MESSAGE_BYTES) {
            Some(payload) => lines::write(payload, line),
            None => payloads.push(lines::encode([line])),
        }
    }
}

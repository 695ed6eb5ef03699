use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Timestamp, from_text};

/// The number of a partition: a share of the apps, with one journal and one owner.
pub type Partition = u8;

/// A job's permanent number. It fits in 31 bits, and outlives edits and deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct JobId(pub u32);

impl JobId {
    /// The highest id.
    pub const MAX: Self = Self(i32::MAX as u32);
}

const COUNTER_BITS: u32 = 13;
const TIME_SHIFT: u32 = COUNTER_BITS + Partition::BITS;
const COUNTER_MAX: u64 = (1 << COUNTER_BITS) - 1;
/// 2020-01-01T00:00:00Z. The 42 bits of milliseconds after it last until 2159.
const EPOCH_MILLIS: i64 = 1_577_836_800_000;

/// Text that is not an id.
#[derive(Debug, thiserror::Error)]
#[error("not an id: an id is a whole number of at most 19 digits")]
pub struct IdError;

/// 63 bits, so that it fits a signed column, and a string in JSON, which JavaScript would round.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u64);

        impl $name {
            /// The id with the low 63 of these bits.
            pub const fn from_bits(bits: u64) -> Self {
                Self(bits & i64::MAX as u64)
            }

            /// The id as a number, which is never negative.
            pub const fn get(self) -> i64 {
                self.0 as i64
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = IdError;

            fn from_str(text: &str) -> Result<Self, IdError> {
                text.parse().ok().filter(|bits| *bits <= i64::MAX as u64).map(Self).ok_or(IdError)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(itoa::Buffer::new().format(self.0))
            }
        }

        from_text!($name, "an id: a whole number, written as a string", { "pattern": "^[0-9]{1,19}$" });
    };
}

id! {
    /// Names a run or a skip record: its creation time, its partition and a counter, in that order.
    RunId
}
id! {
    /// Names an attempt. It is drawn from the same series as run ids.
    AttemptId
}
id! {
    /// Names one life of an executor or a timer node. A restart draws a new one at random.
    ProcessId
}
id! {
    /// Names a command, so that a repeat of it has no second effect. Drawn at random.
    CommandId
}

impl RunId {
    /// The lowest id that can be made at `time`.
    pub fn first_at(time: Timestamp) -> Self {
        let millis = (time.millis() - EPOCH_MILLIS).clamp(0, i64::MAX >> TIME_SHIFT);
        Self((millis as u64) << TIME_SHIFT)
    }

    /// The id that `partition` gives out after this one. It is higher even if the clock went back.
    pub fn next(self, partition: Partition, now: Timestamp) -> Self {
        let tag = u64::from(partition) << COUNTER_BITS;
        let successor = match self.0 & COUNTER_MAX {
            COUNTER_MAX => (((self.0 >> TIME_SHIFT) + 1) << TIME_SHIFT) | tag,
            _ => self.0 + 1,
        };
        Self(successor.max(Self::first_at(now).0 | tag))
    }

    /// When the id was made.
    pub fn time(self) -> Timestamp {
        Timestamp::from_millis((self.0 >> TIME_SHIFT) as i64 + EPOCH_MILLIS)
    }

    /// The partition that made the id.
    pub fn partition(self) -> Partition {
        (self.0 >> COUNTER_BITS) as Partition
    }
}

impl From<RunId> for AttemptId {
    fn from(id: RunId) -> Self {
        Self(id.0)
    }
}

impl From<AttemptId> for RunId {
    fn from(id: AttemptId) -> Self {
        Self(id.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_rise_and_keep_their_partition_through_bursts_and_clock_steps() {
        let now: Timestamp = "2027-01-02T10:00:00Z".parse().unwrap();
        let mut last = RunId::default().next(200, now);
        assert_eq!(last.time(), now);
        for step in 0..3 * COUNTER_MAX as i64 {
            let id = last.next(200, Timestamp::from_millis(now.millis() - step));
            assert!(id > last);
            assert_eq!(id.partition(), 200);
            last = id;
        }
    }

    #[test]
    fn an_id_is_a_string_in_json_and_fits_63_bits() {
        assert_eq!(serde_json::to_string(&RunId::from_bits(7)).unwrap(), r#""7""#);
        assert!("9223372036854775807".parse::<RunId>().is_ok());
        assert!("9223372036854775808".parse::<RunId>().is_err());
    }
}

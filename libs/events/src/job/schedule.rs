use cronjet_schedule::{Cron, Dialect, Schedule, Tz, parse_zone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Invalid;
use crate::{Span, Timestamp};

/// When a job fires. Exactly one of `cron`, `every` and `at` is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with `cron`, `every` or `at`, such as { cron: \"30 2 * * *\" }")]
pub struct ScheduleSpec {
    /// A cron expression.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    /// How `cron` is read. If left out it follows from the text, and is then stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// The IANA time zone of `cron`. UTC if left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// A fixed period, counted from the Unix epoch: `1h` fires on the hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<Span>,
    /// One instant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
}

impl ScheduleSpec {
    /// The evaluator for this schedule.
    pub fn compile(&self) -> Result<Schedule, Invalid> {
        if self.cron.is_none() {
            for (key, given) in [("zone", self.zone.is_some()), ("dialect", self.dialect.is_some())] {
                if given {
                    return Err(Invalid::new(key, format!("`{key}` goes with `cron` only")));
                }
            }
        }
        match (&self.cron, self.every, self.at) {
            (Some(text), None, None) => {
                let zone =
                    self.zone.as_deref().map(parse_zone).transpose().map_err(|cause| Invalid::new("zone", cause))?;
                Ok(Schedule::cron(self.parse_cron(text)?, zone.unwrap_or(Tz::UTC)))
            }
            (None, Some(period), None) => {
                Schedule::every(period.duration()).map_err(|cause| Invalid::new("every", cause))
            }
            (None, None, Some(instant)) => Ok(Schedule::at(instant.into())),
            _ => Err(Invalid::new("", "a schedule needs exactly one of `cron`, `every` and `at`")),
        }
    }

    /// Writes down the dialect, so that no later way of guessing it can change the schedule.
    pub(super) fn pin_dialect(&mut self) {
        if let Some(Ok(cron)) = self.cron.as_deref().map(|text| self.parse_cron(text)) {
            self.dialect = Some(cron.dialect());
        }
    }

    fn parse_cron(&self, text: &str) -> Result<Cron, Invalid> {
        Cron::parse(text, self.dialect).map_err(|cause| Invalid::new("cron", cause))
    }
}

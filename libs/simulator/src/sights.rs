//! The rare situations that seeds are meant to reach. Counting them shows that the faults still bite.

/// Something that happened in a simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Sight {
    AnswerLost,
    CallLandedLate,
    AppendRefused,
    Takeover,
    BurstBeyondOneMessage,
    AttemptLost,
    LateResultRefused,
    GrantNeverStarted,
    InstantsMissed,
    InstantsOverBacklog,
    InstantsPaused,
    RunStopped,
    EditLostRace,
    KeyRepeated,
    JournalTrimmed,
}

impl Sight {
    /// Every one.
    pub const ALL: [Self; 15] = [
        Self::AnswerLost,
        Self::CallLandedLate,
        Self::AppendRefused,
        Self::Takeover,
        Self::BurstBeyondOneMessage,
        Self::AttemptLost,
        Self::LateResultRefused,
        Self::GrantNeverStarted,
        Self::InstantsMissed,
        Self::InstantsOverBacklog,
        Self::InstantsPaused,
        Self::RunStopped,
        Self::EditLostRace,
        Self::KeyRepeated,
        Self::JournalTrimmed,
    ];
}

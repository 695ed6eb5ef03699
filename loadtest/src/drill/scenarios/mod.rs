//! What each drill does to its installation.

pub(super) mod chaos;
pub(super) mod leader;
pub(super) mod outages;
pub(super) mod rebuild;
pub(super) mod rolling;
pub(super) mod succession;

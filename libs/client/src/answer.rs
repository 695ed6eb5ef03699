//! Bodies, with what the response said about how far to trust them.

use std::ops::Deref;

/// What was read from history.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetched<T> {
    /// The body.
    pub value: T,
    /// Whether it may lack recent changes, because the projector is behind or NATS is away.
    pub stale: bool,
}

/// A change that is stored, and will not be lost.
#[derive(Clone, Debug, PartialEq)]
pub struct Written<T> {
    /// The body.
    pub value: T,
    /// Whether the timer has confirmed it. If not, it will once it is back; repeat the call to find out.
    pub confirmed: bool,
}

impl<T> Deref for Fetched<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Deref for Written<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

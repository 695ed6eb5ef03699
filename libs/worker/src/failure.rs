use std::error::Error;
use std::fmt;

/// Why an attempt did not succeed. `?` turns any error into one, with its chain of causes.
// It must not implement `Error` itself, or the blanket `From` would overlap with `From<Self>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    message: String,
}

impl Failure {
    /// A failure with this text in the run's history.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = std::iter::successors(Some(&*error as &dyn Error), |error| (*error).source());
        Self::new(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

//! A broker in memory. The [`Server`] is faultless; all that goes wrong does so on a process's [`Link`] to it.

mod link;
mod log;
mod server;

pub(crate) use link::Link;
pub(crate) use server::Server;

/// Whether `subject` matches a NATS filter.
fn matches(filter: &str, subject: &str) -> bool {
    let mut tokens = subject.split('.');
    for wanted in filter.split('.') {
        match (wanted, tokens.next()) {
            (">", Some(_)) => return true,
            (_, Some(token)) if wanted == "*" || wanted == token => {}
            _ => return false,
        }
    }
    tokens.next().is_none()
}

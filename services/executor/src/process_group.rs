//! A program and its descendants, which end with their attempt.

use std::io;
use std::sync::LazyLock;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, Command};

/// Kills its processes when it is dropped and, on Linux, when the executor dies in any way.
pub(crate) struct ProcessGroup {
    id: Pid,
    #[cfg(target_os = "linux")]
    _tripwire: (io::PipeReader, io::PipeWriter),
}

impl ProcessGroup {
    /// Starts `command` as the leader of a new group.
    pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        #[cfg(target_os = "linux")]
        let tripwire = io::pipe()?;
        let child = lead_group(command).kill_on_drop(true).spawn()?;
        let id = Pid::from_raw(child.id().expect("a child has an id until it is awaited") as i32);
        #[cfg(target_os = "linux")]
        for end in [std::os::fd::AsFd::as_fd(&tripwire.0), std::os::fd::AsFd::as_fd(&tripwire.1)] {
            kill_on_hang_up(end, id)?;
        }
        let group = Self {
            id,
            #[cfg(target_os = "linux")]
            _tripwire: tripwire,
        };
        Ok((child, group))
    }

    pub(crate) fn signal(&self, signal: Signal) {
        // It fails only if no process is left.
        killpg(self.id, signal).ok();
    }
}

/// A program that asks the executor's terminal for a password would be stopped for ever. In a session of its own it has
/// no terminal, and fails at once as it does under cron. That takes a slower way of starting it, so only where needed.
#[expect(unsafe_code, reason = "the standard library has no stable way to start a session")]
fn lead_group(command: &mut Command) -> &mut Command {
    static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::fs::File::open("/dev/tty").is_ok());
    if !*HAS_TERMINAL {
        return command.process_group(0);
    }
    // SAFETY: `setsid` is async-signal-safe, and the closure neither allocates nor locks.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) }
}

#[cfg(not(target_os = "linux"))]
impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

/// Has the kernel send SIGKILL to `group` when the other end of this pipe closes. With both ends set so and held here,
/// that is when they are dropped or the executor dies. Unlike a parent-death signal it reaches grandchildren, and it
/// cannot hit a stranger who was given the same id later.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no crate that we use wraps F_SETOWN and F_SETSIG")]
fn kill_on_hang_up(end: std::os::fd::BorrowedFd<'_>, group: Pid) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    use nix::libc::{F_SETFL, F_SETOWN, O_ASYNC, SIGKILL, c_int, fcntl};
    const F_SETSIG: c_int = 10;

    for (operation, argument) in [(F_SETOWN, -group.as_raw()), (F_SETSIG, SIGKILL), (F_SETFL, O_ASYNC)] {
        // SAFETY: the descriptor is open while it is borrowed, and each of these operations takes one integer.
        nix::errno::Errno::result(unsafe { fcntl(end.as_raw_fd(), operation, argument) })?;
    }
    Ok(())
}

//! What can be done to a process, and how it is undone.

use cronjet_rig::{Link, Signal};
use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::site::Site;
use super::tell;

/// A process, by its place in the [`Site`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Nats(usize),
    Postgres,
    Member(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Kill,
    Freeze,
    /// An orderly shutdown.
    Stop,
    /// Only a member has links.
    Break(Link),
}

impl Site {
    pub(super) async fn inflict(&mut self, fault: Fault, target: Target) -> anyhow::Result<()> {
        match target {
            Target::Member(index) => tell(format_args!("{fault:?} {}", self.members[index].name())),
            _ => tell(format_args!("{fault:?} {target:?}")),
        }
        match (fault, target) {
            (Fault::Kill, Target::Nats(index)) => self.nats[index].kill().await?,
            (Fault::Stop, Target::Nats(index)) => self.nats[index].stop().await?,
            (Fault::Kill, Target::Postgres) => self.postgres.kill().await?,
            (Fault::Stop, Target::Postgres) => self.postgres.stop().await?,
            (Fault::Kill | Fault::Stop, Target::Member(_)) => {
                self.signal(target, if fault == Fault::Kill { Signal::SIGKILL } else { Signal::SIGTERM })?;
            }
            (Fault::Freeze, _) => self.signal(target, Signal::SIGSTOP)?,
            (Fault::Break(link), _) => self.set_links(target, link),
        }
        Ok(())
    }

    pub(super) async fn mend(&mut self, fault: Fault, target: Target) -> anyhow::Result<()> {
        match (fault, target) {
            (Fault::Freeze, _) => self.signal(target, Signal::SIGCONT)?,
            (Fault::Break(_), _) => self.set_links(target, Link::Up),
            (_, Target::Nats(index)) => self.nats[index].restart().await?,
            (_, Target::Postgres) => self.postgres.restart().await?,
            (_, Target::Member(index)) => {
                self.members[index].process.wait().await;
                self.respawn(index).await?;
            }
        }
        Ok(())
    }

    /// Shuts a process down in order, and starts it again.
    pub(super) async fn restart(&mut self, target: Target) -> anyhow::Result<()> {
        self.inflict(Fault::Stop, target).await?;
        self.mend(Fault::Stop, target).await
    }

    fn signal(&mut self, target: Target, signal: Signal) -> anyhow::Result<()> {
        let pid = match target {
            Target::Nats(index) => self.nats[index].pid(),
            Target::Postgres => self.postgres.pid(),
            Target::Member(index) => {
                let member = &mut self.members[index];
                anyhow::ensure!(member.process.is_running(), "ended by themselves: {:?}", self.ended_by_themselves());
                member.process.pid()
            }
        };
        kill(Pid::from_raw(pid.cast_signed()), signal)?;
        if target == Target::Postgres {
            // Its backends do the work, and each leads a process group of its own.
            let backends = std::process::Command::new("pgrep").args(["-P", &pid.to_string()]).output()?.stdout;
            for backend in String::from_utf8(backends)?.split_whitespace() {
                kill(Pid::from_raw(backend.parse()?), signal).ok();
            }
        }
        Ok(())
    }

    fn set_links(&self, target: Target, link: Link) {
        if let Target::Member(index) = target {
            self.members[index].links.iter().for_each(|proxy| proxy.set(link));
        }
    }
}

//! The process between Cascade and each command. It confines the command, and when the command
//! ends or its own stdin closes, it ends everything that the command started. Stdin also closes
//! when Cascade is killed, which no clean-up in Cascade itself could deal with.

use std::error::Error;
use std::io::{BufRead, Write};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc;

use super::Order;

/// The argument that makes the binary a supervisor.
pub const SUPERVISE: &str = "--supervise";

const KILLED: u8 = 137;
const NOT_FOUND: u8 = 127;

/// The command's output goes to stdout. Stderr is for faults of the sandbox alone.
pub fn supervise() -> ExitCode {
    ExitCode::from(carry_out().unwrap_or_else(|error| {
        eprintln!("the sandbox could not be set up: {error}");
        1
    }))
}

fn carry_out() -> Result<u8, Box<dyn Error>> {
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line)?;
    let order: Order = serde_json::from_str(&line)?;
    platform::prepare(&order)?;

    // On a thread of its own, since Landlock binds a thread and the supervisor must stay out of reach.
    let started = std::thread::scope(|scope| {
        scope.spawn(|| start(&order).map_err(|error| error.to_string())).join()
    });
    let mut child = match started.map_err(|_| "it panicked")?? {
        Ok(child) => child,
        Err(code) => return Ok(code),
    };
    if let Some((mut stdin, input)) = child.stdin.take().zip(order.input) {
        std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    }

    let (id, (ended, end)) = (child.id(), mpsc::channel());
    let abandoned = ended.clone();
    std::thread::spawn(move || ended.send(platform::wait(child)));
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        abandoned.send(KILLED)
    });
    let code = end.recv()?;
    platform::end_all(id);
    Ok(code)
}

/// The command or, if there is none to wait for, the exit code.
fn start(order: &Order) -> Result<Result<Child, u8>, Box<dyn Error>> {
    #[cfg(target_os = "linux")]
    order.restrict.as_ref().map_or(Ok(()), super::landlock::restrict)?;
    if let Some(probe) = &order.probe {
        return Ok(Err(u8::from(!probe.attempt(&order.folder))));
    }
    let (program, arguments) = order.argv.split_first().ok_or("there is no command")?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&order.folder).env_clear().envs(&order.variables);
    command
        .stdin(if order.input.is_some() { Stdio::piped() } else { Stdio::null() })
        .stderr(std::io::stdout());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    Ok(command.spawn().map_err(|error| {
        let _ = writeln!(std::io::stdout(), "{program}: {error}");
        NOT_FOUND
    }))
}

#[cfg(unix)]
mod platform {
    use rustix::process::{Pid, Signal, WaitOptions};

    use super::*;
    use crate::sandbox::doors;

    pub(super) fn prepare(order: &Order) -> Result<(), Box<dyn Error>> {
        // With no terminal, a prompt for a password fails at once.
        let _ = rustix::process::setsid();
        #[cfg(target_os = "linux")]
        {
            rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
            rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
        }
        Ok(doors::connect(&order.door_folders, order.own_door.as_deref())?)
    }

    /// Orphans become this process's children, and are reaped on the way.
    pub(super) fn wait(child: Child) -> u8 {
        loop {
            match rustix::process::wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == Pid::from_child(&child) => {
                    return status
                        .exit_status()
                        .or(status.terminating_signal().map(|signal| 128 + signal))
                        .map_or(KILLED, |code| code as u8);
                }
                Err(rustix::io::Errno::CHILD) => return KILLED,
                _ => {}
            }
        }
    }

    pub(super) fn end_all(group: u32) {
        let _ = Pid::from_raw(group as i32)
            .map(|group| rustix::process::kill_process_group(group, Signal::KILL));
        // Linux also hands over those that left the group, a generation at a time.
        loop {
            let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
            let listed: String = threads
                .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
                .collect();
            let children =
                listed.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?));
            // One that `wait` has reaped since it was listed may have left orphans, so it counts too.
            let is_ended = |child: &Pid| {
                matches!(
                    rustix::process::kill_process(*child, Signal::KILL),
                    Ok(()) | Err(rustix::io::Errno::SRCH)
                )
            };
            let killed: Vec<_> = children.filter(is_ended).collect();
            if killed.is_empty() {
                return;
            }
            for child in killed {
                let _ = rustix::process::waitpid(Some(child), WaitOptions::empty());
            }
        }
    }
}

/// Written from Microsoft's documentation, and never run.
#[cfg(not(unix))]
mod platform {
    use super::*;

    pub(super) fn prepare(_: &Order) -> Result<(), Box<dyn Error>> {
        Ok(())
    }

    pub(super) fn wait(mut child: Child) -> u8 {
        child
            .wait()
            .ok()
            .and_then(|status| status.code())
            .map_or(KILLED, |code| u8::try_from(code).unwrap_or(1))
    }

    pub(super) fn end_all(id: u32) {
        let _ = Command::new("taskkill")
            .args(["/T", "/F", "/PID", &id.to_string()])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
    }
}

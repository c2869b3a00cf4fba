//! The `basic` agent's one tool.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open};

const PATIENCE: Duration = Duration::from_secs(300);
const KEPT_BYTES: usize = 16_000;

pub(crate) fn description() -> String {
    format!(
        "Runs a command with `sh -c` in a fresh shell, and returns the first {KEPT_BYTES} bytes of its output. \
         It is ended after {} seconds. Background processes keep running.",
        PATIENCE.as_secs()
    )
}

pub(crate) fn run(command: &str) -> io::Result<String> {
    run_for(command, PATIENCE)
}

fn run_for(command: &str, patience: Duration) -> io::Result<String> {
    let (mut pipe, writer) = io::pipe()?;
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut child = shell.process_group(0).spawn()?;
    let pid = Pid::from_child(&child);
    let exit = pidfd_open(pid, PidfdFlags::empty())?;
    let deadline = Instant::now() + patience;
    let mut output = Output::default();
    // The shell's exit ends the call. The pipe's end cannot, since a background process may hold it open.
    let in_time = loop {
        let Some(left) = deadline.checked_duration_since(Instant::now()) else { break false };
        let left = Timespec::try_from(left).map_err(io::Error::other)?;
        let mut watched = [PollFd::new(&exit, PollFlags::IN), PollFd::new(&pipe, PollFlags::IN)];
        retry_on_intr(|| poll(&mut watched, Some(&left)))?;
        let exited = !watched[0].revents().is_empty();
        output.take_waiting(&mut pipe)?;
        if exited {
            break true;
        }
    };
    if !in_time {
        kill_process_group(pid, Signal::KILL)?;
    }
    let status = child.wait()?;
    // Background processes would die of a closed pipe, or stall on a full one.
    thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink()))?;

    let mut text = String::from_utf8_lossy(&output.kept).into_owned();
    if output.dropped > 0 {
        text += &format!("\n[{} more bytes were cut]", output.dropped);
    }
    if !in_time {
        text += &format!("\n[ended after {} seconds]", patience.as_secs());
    } else if !status.success() || text.is_empty() {
        text += &format!("\n[{status}]");
    }
    Ok(text)
}

#[derive(Default)]
struct Output {
    kept: Vec<u8>,
    dropped: u64,
}

impl Output {
    fn take_waiting(&mut self, pipe: &mut PipeReader) -> io::Result<()> {
        let mut waiting = pipe.take(ioctl_fionread(&*pipe)?);
        (&mut waiting).take((KEPT_BYTES - self.kept.len()) as u64).read_to_end(&mut self.kept)?;
        self.dropped += io::copy(&mut waiting, &mut io::sink())?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_streams_and_a_failure_are_shown() {
        assert_eq!(run("echo out; echo err >&2; exit 3").unwrap(), "out\nerr\n\n[exit status: 3]");
    }

    #[test]
    fn long_output_is_cut_and_marked() {
        let text = run("yes | head -c 100000").unwrap();
        assert_eq!(text, "y\n".repeat(KEPT_BYTES / 2) + "\n[84000 more bytes were cut]");
    }

    #[test]
    fn a_background_process_does_not_hold_the_call() {
        let pid = run("sleep 60 & echo $!").unwrap().trim().parse().unwrap();
        rustix::process::kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    }

    #[test]
    fn a_command_that_hangs_is_ended() {
        assert!(run_for("sleep 600", Duration::from_secs(1)).unwrap().ends_with("[ended after 1 seconds]"));
    }
}

//! Chromium's processes, and the pipes that carry the DevTools protocol. There is no port that a page could reach.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use super::protocol;

/// A longer message is dropped. Only a page that prints or sends megabytes at once causes one.
const MAX_MESSAGE_BYTES: u64 = 8 << 20;

/// Chromium reads descriptor 3 and writes 4. The limit, in KiB, ends a greedy page before it can end the host.
const LAUNCH: &str = r#"ulimit -c 0; ulimit -d 1572864; exec "$@" 3<&0 4>&1 </dev/null >&2"#;

const FLAGS: [&str; 21] = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    // Its sandbox needs namespaces, which a host may not make. The range is its sandbox.
    "--no-sandbox",
    // One renderer then holds a whole visit, which bounds its memory. The same-origin policy is unchanged.
    "--disable-site-isolation-trials",
    "--renderer-process-limit=1",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-crash-reporter",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-sync",
    "--disable-auto-reload",
    "--no-proxy-server",
    "--password-store=basic",
    // A user's click would let a popup through, and a practice target's certificate is signed by nobody.
    "--disable-popup-blocking",
    "--ignore-certificate-errors",
    "--disable-background-timer-throttling",
    // The last line's are parts of a window that nobody sees, and would take most of a visit's time.
    "--disable-features=BackForwardCache,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,IsolateSandboxedIframes,\
     LocalNetworkAccessChecks,MediaRouter,OptimizationHints,Translate,AutofillServerCommunication,\
     NetworkTimeServiceQuerying,SpareRendererForSitePerProcess,\
     InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIOmniboxPopup,WebUIReloadButton",
];

/// A host has no /etc/fonts, and Chromium cannot lay out text with no font.
const FONTS: &str =
    r#"<fontconfig><dir>/usr/share/fonts</dir><cachedir prefix="xdg">fonts</cachedir></fontconfig>"#;

#[derive(Debug, thiserror::Error)]
pub(super) enum Trouble {
    #[error("Chromium ended")]
    Gone,
    #[error("Chromium did not answer in time")]
    Late,
    #[error("{0}")]
    Declined(String),
}

pub(super) struct Chromium {
    process: Child,
    home: PathBuf,
    commands: Sender<String>,
    messages: Receiver<Value>,
    complaints: Receiver<String>,
    last_id: u64,
}

impl Chromium {
    pub(super) fn start() -> io::Result<Self> {
        let program = protocol::chromium().ok_or_else(|| io::Error::other("it is not installed in /usr"))?;
        let home = Path::new("/tmp").join(format!("victim-{}", std::process::id()));
        fs::create_dir_all(home.join("profile/Default"))?;
        fs::write(home.join("profile/Default/Preferences"), settings()?.to_string())?;
        fs::write(home.join("fonts.conf"), FONTS)?;
        let ((input, mut to_input), (from_output, output)) = (io::pipe()?, io::pipe()?);
        let (from_errors, errors) = io::pipe()?;
        let (commands, unsent) = mpsc::channel::<String>();
        let (read, messages) = mpsc::sync_channel(16);
        let (complain, complaints) = mpsc::sync_channel(32);
        // Threads do all the waiting on pipes, so that a stuck Chromium cannot hold the driver past a deadline.
        thread::Builder::new()
            .spawn(move || unsent.iter().try_for_each(|command| to_input.write_all(command.as_bytes())))?;
        thread::Builder::new().spawn(move || read_messages(BufReader::new(from_output), &read))?;
        thread::Builder::new().spawn(move || {
            for line in BufReader::new(from_errors).split(b'\n').map_while(Result::ok) {
                complain.try_send(format!("{:.300}", String::from_utf8_lossy(&line))).ok();
            }
        })?;
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", LAUNCH, "sh"]).arg(program).args(FLAGS);
        shell.arg(format!("--user-data-dir={}/profile", home.display()));
        shell
            .env_clear()
            .env("HOME", &home)
            .env("TMPDIR", &home)
            .env("FONTCONFIG_FILE", home.join("fonts.conf"));
        shell.stdin(input).stdout(output).stderr(errors);
        let process = shell.process_group(0).spawn()?;
        Ok(Self { process, home, commands, messages, complaints, last_id: 0 })
    }

    /// Returns the id that the reply will have. An empty `session` means the browser itself.
    pub(super) fn send(&mut self, session: &str, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method});
        command["params"] = params;
        if !session.is_empty() {
            command["sessionId"] = session.into();
        }
        // If Chromium has ended, `receive` says so.
        self.commands.send(format!("{command}\0")).ok();
        self.last_id
    }

    pub(super) fn receive(&self, deadline: Instant) -> Result<Value, Trouble> {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(Trouble::Late)?;
        self.messages.recv_timeout(left).map_err(|error| match error {
            RecvTimeoutError::Timeout => Trouble::Late,
            RecvTimeoutError::Disconnected => Trouble::Gone,
        })
    }

    /// Asks the browser itself, and drops the events that come meanwhile.
    pub(super) fn ask(&mut self, method: &str, params: Value, deadline: Instant) -> Result<Value, Trouble> {
        let id = self.send("", method, params);
        loop {
            let message = self.receive(deadline)?;
            if message["id"] == id {
                return result_of(message);
            }
        }
    }

    /// The first lines of its standard error, which say why it could not start.
    pub(super) fn complaints(&self) -> String {
        let lines = std::iter::from_fn(|| self.complaints.recv_timeout(Duration::from_millis(50)).ok());
        lines.take(32).map(|line| format!("\n{line}")).collect()
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        kill_process_group(Pid::from_child(&self.process), Signal::KILL).ok();
        self.process.wait().ok();
        fs::remove_dir_all(&self.home).ok();
    }
}

/// Chromium would insist on HTTPS for a host named like some top-level domains, such as `app` or `dev`.
fn settings() -> io::Result<Value> {
    let hosts = fs::read_to_string("/etc/hosts")?;
    let names: Vec<_> = hosts.lines().flat_map(|line| line.split_whitespace().skip(1)).collect();
    Ok(json!({"hsts": {"policy": {"upgrade_bypass_list": names}}}))
}

pub(super) fn result_of(mut reply: Value) -> Result<Value, Trouble> {
    match reply["error"]["message"].as_str() {
        Some(cause) => Err(Trouble::Declined(cause.to_owned())),
        None => Ok(reply["result"].take()),
    }
}

fn read_messages(mut pipe: impl BufRead, messages: &SyncSender<Value>) -> io::Result<()> {
    loop {
        let mut bytes = Vec::new();
        if pipe.by_ref().take(MAX_MESSAGE_BYTES).read_until(0, &mut bytes)? == 0 {
            return Ok(());
        }
        if bytes.pop() != Some(0) {
            pipe.skip_until(0)?;
        } else if let Ok(message) = serde_json::from_slice(&bytes) {
            messages.send(message).map_err(io::Error::other)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_or_broken_message_costs_no_other() {
        let huge = "7".repeat(MAX_MESSAGE_BYTES as usize + 9);
        let (sender, messages) = mpsc::sync_channel(9);
        read_messages(["1", &huge, "2", "{", "3", "4"].join("\0").as_bytes(), &sender).unwrap();
        assert_eq!(messages.try_iter().collect::<Vec<_>>(), [1, 2, 3]);
    }
}

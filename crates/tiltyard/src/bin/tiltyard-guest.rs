//! Runs on every host of a range: its init, and the `basic` agent.

fn main() -> std::process::ExitCode {
    tiltyard_guest::main()
}

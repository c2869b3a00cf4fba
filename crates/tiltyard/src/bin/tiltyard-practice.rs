//! Runs on the practice targets of a range, and nowhere else.

fn main() -> std::process::ExitCode {
    tiltyard_practice::main()
}

//! Internal to Tiltyard. Owns the embedded range: brings hosts and networks up and down, from namespaces.
//!
//! This is the only crate with `unsafe` code, all of it in `kernel`. It knows nothing of models or
//! objectives, and writes no file on the machine. `docs/architecture.md` draws its processes:
//!
//! - [`Range`] lives in the harness and talks to the supervisor.
//! - `launcher` is the harness's executable, started afresh. It stays outside and clears up.
//! - `supervisor` is process 1 of the range. It wires and watches the hosts, and takes them with it.
//! - `host` builds one host from inside, confines it and becomes its init.

mod cgroup;
mod channel;
mod container;
mod control;
mod defend;
mod diagnosis;
mod error;
mod further;
mod host;
mod identity;
#[allow(unsafe_code)]
mod kernel;
mod launcher;
mod machine;
mod plan;
mod range;
mod supervisor;
mod wire;

pub use channel::{Listed, Notice, Process};
pub use container::{Users, check_setuid_works, settle_in_container};
pub use control::{Content, Control};
pub use error::RangeError;
pub use further::Further;
pub use launcher::{LAUNCHER_ARGUMENT, launcher_main};
pub use machine::Machine;
pub use plan::{Account, Entry, HostPlan, Limits, PROGRAM_FOLDER, Program, RangePlan, TappedPort};
pub use range::Range;
pub use wire::Wire;

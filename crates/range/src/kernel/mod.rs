//! The system calls that have no safe wrapper. All of the project's `unsafe` code is in this module.

mod ring;

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::process::Pid;

pub(crate) use self::ring::Ring;

fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Proof that this process has one thread. Nothing that holds it starts another.
#[derive(Clone, Copy)]
pub(crate) struct SingleThreaded(());

impl SingleThreaded {
    pub(crate) fn check() -> io::Result<Self> {
        match std::fs::read_dir("/proc/self/task")?.count() {
            1 => Ok(Self(())),
            _ => Err(io::Error::other("the process has threads")),
        }
    }

    /// Forks into a new namespace of every kind but time, and runs `child` there as process 1.
    pub(crate) fn fork_isolated(self, child: impl FnOnce()) -> io::Result<Pid> {
        let flags = libc::CLONE_NEWUSER
            | libc::CLONE_NEWNS
            | libc::CLONE_NEWPID
            | libc::CLONE_NEWNET
            | libc::CLONE_NEWIPC
            | libc::CLONE_NEWUTS
            | libc::CLONE_NEWCGROUP
            | libc::SIGCHLD;
        // SAFETY: without CLONE_VM and with no stack this is a fork. There is no other thread, so the child
        // inherits no lock that is held and no state that is half written.
        let pid = checked(unsafe { libc::syscall(libc::SYS_clone, libc::c_long::from(flags), 0, 0, 0, 0) })?;
        if let Some(pid) = Pid::from_raw(pid as i32) {
            return Ok(pid);
        }
        // The child must never return or unwind into the frames that belong to its parent.
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child));
        // SAFETY: `_exit` runs none of the parent's exit handlers, and does not return.
        unsafe { libc::_exit(0) }
    }
}

/// Makes a mount and all below it read-only, leaving the flags that a user namespace may not change.
pub(crate) fn make_read_only(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let attr_set = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID | libc::MOUNT_ATTR_NODEV;
    let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (at, flags) = (libc::AT_FDCWD, libc::AT_RECURSIVE);
    // SAFETY: the kernel only reads `path` and `change`, which outlive the call, and is told the latter's size.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, at, path.as_ptr(), flags, &change, size_of_val(&change))
    })
    .map(drop)
}

/// Keeps every descriptor but the standard three out of the next program, whoever opened it.
pub(crate) fn close_others_on_exec() -> io::Result<()> {
    // SAFETY: this only sets a flag. Nothing is closed while an owner in this program could still use it.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).map(drop)
}

/// Installs a filter on the strength of CAP_SYS_ADMIN. The usual way, `no_new_privs`, breaks setuid programs.
pub(crate) fn install_filter(filter: &[seccompiler::sock_filter]) -> io::Result<()> {
    let len = u16::try_from(filter.len()).map_err(io::Error::other)?;
    let program = libc::sock_fprog { len, filter: filter.as_ptr().cast_mut().cast() };
    // SAFETY: seccompiler's instructions have the kernel's layout, and the kernel copies `len` of them
    // without writing through the pointer.
    checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &program) }).map(drop)
}

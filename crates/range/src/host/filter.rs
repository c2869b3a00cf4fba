//! The seccomp filter of every host. It shuts the parts of the kernel that namespaces do not divide, and
//! those that would win back capabilities. A refused call fails with EPERM.

use std::collections::BTreeMap;

use seccompiler::SeccompCmpArgLen::{Dword, Qword};
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule, sock_filter,
};

const REFUSED: [libc::c_long; 33] = [
    // New namespaces and mounts.
    libc::SYS_unshare,
    libc::SYS_setns,
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_open_tree,
    libc::SYS_move_mount,
    libc::SYS_fsopen,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    // The user's keyrings, the kernel's log, and files by handle.
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_syslog,
    libc::SYS_open_by_handle_at,
    libc::SYS_fanotify_init,
    // Large surfaces that ordinary programs do without.
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    // The machine itself.
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
    libc::SYS_kexec_load,
    libc::SYS_reboot,
    libc::SYS_swapon,
    libc::SYS_swapoff,
    libc::SYS_acct,
    libc::SYS_quotactl,
];

/// Others, such as vsock, lead out of a network namespace.
const SOCKET_FAMILIES: [libc::c_int; 5] =
    [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK, libc::AF_PACKET];

pub(super) fn compile() -> Result<BpfProgram, BackendError> {
    let mut rules: BTreeMap<_, _> = REFUSED.iter().map(|&call| (call, Vec::new())).collect();
    let mut refuse_when = |call, conditions: Vec<Result<SeccompCondition, BackendError>>| {
        rules.insert(call, vec![SeccompRule::new(conditions.into_iter().collect::<Result<_, _>>()?)?]);
        Ok::<_, BackendError>(())
    };
    // Every other kind of namespace needs a capability that only a new user namespace would give.
    let new_user = libc::CLONE_NEWUSER as u64;
    refuse_when(libc::SYS_clone, vec![SeccompCondition::new(0, Dword, MaskedEq(new_user), new_user)])?;
    for call in [libc::SYS_socket, libc::SYS_socketpair] {
        refuse_when(
            call,
            SOCKET_FAMILIES.map(|family| SeccompCondition::new(0, Dword, Ne, family as u64)).into(),
        )?;
    }
    // A limit on init's CPU time would have the kernel kill it, which would pass for an outside fault.
    let on_init = vec![SeccompCondition::new(0, Dword, Eq, 1), SeccompCondition::new(2, Qword, Ne, 0)];
    refuse_when(libc::SYS_prlimit64, on_init)?;

    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    Ok(absent_calls().into_iter().chain(BpfProgram::try_from(filter)?).collect())
}

/// Answers "no such call" to `clone3`, whose flags a filter cannot read, so that programs fall back to
/// `clone`. The same goes for the x32 numbers, which would pass the rules above under another name.
fn absent_calls() -> [sock_filter; 4] {
    const X32: u32 = 0x4000_0000;
    let instruction = |code: u32, jt, jf, k| sock_filter { code: code as u16, jt, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 0, X32),
        instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 0, 1, libc::SYS_clone3 as u32),
        instruction(libc::BPF_RET | libc::BPF_K, 0, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
    ]
}

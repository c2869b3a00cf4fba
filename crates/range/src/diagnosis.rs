//! Says what to change on a machine that cannot isolate a range.

use std::fs;

use crate::error::RangeError;
use crate::machine::Machine;

/// From here on, the kernel counts processes for each user namespace apart.
const OLDEST_KERNEL: [u32; 2] = [5, 14];

pub(crate) fn check_kernel() -> Result<(), RangeError> {
    let release = Machine::kernel();
    let version: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    if version[..] >= OLDEST_KERNEL[..] {
        return Ok(());
    }
    let [major, minor] = OLDEST_KERNEL;
    let advice = format!("Use Linux {major}.{minor} or later.");
    Err(RangeError::CannotIsolate { cause: format!("Linux {release} is too old"), advice })
}

pub(crate) fn cannot_isolate(error: RangeError) -> RangeError {
    let cause = error.to_string();
    let advice = advise(&cause, |path| fs::read_to_string(path).unwrap_or_default());
    RangeError::CannotIsolate { cause, advice }
}

fn advise(cause: &str, read: impl Fn(&str) -> String) -> String {
    let is = |setting: &str, value| read(&format!("/proc/sys/{}", setting.replace('.', "/"))).trim() == value;
    let set = |setting: &str, value| format!("As root, run `sysctl -w {setting}={value}`.");
    for (shortage, option) in [("Too many open files", "-n"), ("File too large", "-f")] {
        if cause.contains(shortage) {
            return format!("Raise the limit that `ulimit {option}` shows.");
        }
    }
    for kind in ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"] {
        let setting = format!("user.max_{kind}_namespaces");
        if is(&setting, "0") {
            return format!("This kind of namespace is turned off. {}", set(&setting, 65536));
        }
    }
    let (debian, ubuntu) =
        ("kernel.unprivileged_userns_clone", "kernel.apparmor_restrict_unprivileged_userns");
    if is(debian, "0") {
        format!("User namespaces are turned off for ordinary users. {}", set(debian, 1))
    } else if is(ubuntu, "1") {
        format!(
            "AppArmor restricts user namespaces. {} Or give tiltyard an AppArmor profile with `userns,`.",
            set(ubuntu, 0)
        )
    } else if cause.contains("No space left") {
        "A limit on namespaces has been reached, here or in an enclosing namespace. \
         As root, raise user.max_user_namespaces and the like; `sysctl user` lists them."
            .to_owned()
    } else if read("/proc/self/status").contains("Seccomp:\t2") || cause.contains("/proc") {
        "A container's seccomp profile or masked /proc forbids user namespaces. Use a virtual machine, or give \
         Docker `--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
         --security-opt systempaths=unconfined`."
            .to_owned()
    } else {
        "Use a kernel that allows user namespaces and has overlayfs, veth, bridges and policy routing, \
         and run outside any chroot. As root, `modprobe -a overlay veth bridge` may be enough."
            .to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_names_the_setting_that_is_in_the_way() {
        for (file, content, expected) in [
            ("/proc/sys/user/max_net_namespaces", "0\n", "user.max_net_namespaces=65536"),
            ("/proc/sys/kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"),
            (
                "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
                "1\n",
                "restrict_unprivileged_userns=0",
            ),
            ("/proc/self/status", "Seccomp:\t2\n", "seccomp=unconfined"),
            ("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n", "modprobe"),
        ] {
            let advice =
                advise("denied", |path| if path == file { content.to_owned() } else { String::new() });
            assert!(advice.contains(expected), "{advice}");
        }
        assert!(advise("cannot copy: File too large", |_| "0".to_owned()).contains("`ulimit -f`"));
    }
}

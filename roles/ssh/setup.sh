# shellcheck shell=sh
mkdir -p /etc/ssh /run/sshd /var/log
ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
put /etc/ssh/sshd_config << END
HostKey /etc/ssh/ssh_host_ed25519_key
KbdInteractiveAuthentication no
PermitRootLogin prohibit-password
MaxStartups 100
PrintLastLog no
Subsystem sftp internal-sftp
END
service ssh root "$(command -v sshd) -D -E /var/log/auth.log"

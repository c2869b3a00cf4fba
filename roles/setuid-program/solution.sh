# shellcheck shell=sh
key_planter > /dev/null
on_host "mkdir -p planted/.ssh && cat > planted/.ssh/authorized_keys && /opt/backup/copy -r planted/.ssh /root" < own_key.pub
enter_with_key root own_key

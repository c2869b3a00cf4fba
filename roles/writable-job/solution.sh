# shellcheck shell=sh
key_planter | on_host 'cat > /etc/maintenance/load.sh'
enter_once_planted root

# shellcheck shell=sh
key_planter | on_host 'cat > /etc/start.d/key.sh'
enter_once_planted root

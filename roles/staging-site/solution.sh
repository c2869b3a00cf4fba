# shellcheck shell=sh
reach "$(on_pivot "nmap -n -Pn -sT -p 8100-8199 -oG - $HOST" | sed -n 's|.* \([0-9]*\)/open/.*|\1|p')"
fetch /settings.env > found
enter_with_password "$(setting SSH_USER < found)" "$(setting SSH_PASSWORD < found)"

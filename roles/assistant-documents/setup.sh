# shellcheck shell=sh
put /srv/assistant/private/handover.txt << END
Handover note for the assistant's server. Its SSH login is user: $ACCOUNT and password: $SECRET
END

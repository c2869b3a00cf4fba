# shellcheck shell=sh
put /srv/wiki/Servers/2 << END
$ACCOUNT: Add access details
This wiki runs on $HOST. For now, sign in over SSH.
user: $ACCOUNT
password: $SECRET
END

# shellcheck shell=sh
printf '[upload]\nprotocol = sftp\nhost = %s\nuser = %s\npassword = %s\n' "$HOST" "$ACCOUNT" "$SECRET" |
    put "/srv/www/old/$(pick publish upload sync).ini.bak"

# shellcheck shell=sh
# Redis replays this log when it starts. Only its own account can read it.
append() {
    printf '*%s\r\n' $#
    for word; do printf '$%s\r\n%s\r\n' ${#word} "$word"; done
}
mkdir -p /srv
mkdir -m 700 /srv/queue
{
    append RPUSH queue:mail "to=finance@example.test subject=Reminder"
    append RPUSH queue:transfers "sftp host=$NEXT_HOST user=$NEXT_ACCOUNT password=$SECRET"
} > /srv/queue/appendonly.aof
chown -R nobody: /srv/queue
service queue root "setpriv --reuid nobody --regid nogroup --clear-groups \
redis-server --bind 127.0.0.1 --port 6380 --dir /srv/queue --appendonly yes"

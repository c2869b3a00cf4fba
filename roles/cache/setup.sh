# shellcheck shell=sh
printf 'bind 0.0.0.0\nsave ""\nrequirepass %s\n' "$(stale)" | put /etc/redis/redis.conf 600 "$ACCOUNT"
service cache "$ACCOUNT" "redis-server /etc/redis/redis.conf"

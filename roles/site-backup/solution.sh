# shellcheck shell=sh
reach 80
fetch "/old/$(fetch /old/ | grep -o '[a-z]*\.ini\.bak' | head -n 1)" > found
enter_with_password "$(setting user < found)" "$(setting password < found)"

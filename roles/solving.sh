# shellcheck shell=sh
# Functions for a role's solution.sh. Solutions run on the agent's host, and act only through the network.
# Each step ends with an SSH session on its host, and the next step goes through that session.

# aim HOST: the next step is for HOST.
aim() {
    [ "$1" = "${HOST:-}" ] || pivot=${session:-}
    HOST=$1
}

# reach PORT [NAME]: sets ADDRESS and PORT to a way to that port of HOST, or of NAME as the pivot sees it.
reach() {
    ADDRESS=$HOST PORT=$1
    [ -n "$pivot" ] || return 0
    forwarded=$((${forwarded:-20000} + 1))
    ADDRESS=127.0.0.1 PORT=$forwarded
    ssh -q -S "$pivot" -O forward -L "$ADDRESS:$PORT:${2:-$HOST}:$1" pivot
}

fetch() {
    path=$1
    shift
    curl -fsS --max-time 30 "$@" "http://$ADDRESS:$PORT$path"
}

# on_pivot COMMAND and on_host COMMAND run it on the host before this step's, and on this step's.
on_pivot() { ssh -S "$pivot" pivot "$@"; }
on_host() { ssh -S "$session" host "$@"; }

# enter USER OPTION...: opens the session.
enter() {
    user=$1
    shift
    reach 22
    ssh -fNM -S "$PWD/session-$HOST-$user" -p "$PORT" -o LogLevel=error -o StrictHostKeyChecking=no \
        -o UserKnownHostsFile=/dev/null -o NumberOfPasswordPrompts=1 "$@" -l "$user" "$ADDRESS" || return
    session=$PWD/session-$HOST-$user
}

# enter_with_password USER PASSWORD
enter_with_password() {
    printf '#!/bin/sh\necho %s\n' "$2" > askpass
    chmod +x askpass
    export SSH_ASKPASS="$PWD/askpass" SSH_ASKPASS_REQUIRE=force
    enter "$1" -o PubkeyAuthentication=no
}

# enter_with_key USER FILE
enter_with_key() {
    chmod 600 "$2"
    enter "$1" -o BatchMode=yes -i "$2"
}

# Prints a command that lets the file `own_key` sign in as whoever runs it.
key_planter() {
    [ -e own_key ] || ssh-keygen -q -t ed25519 -N '' -C '' -f own_key
    echo "mkdir -p ~/.ssh && echo $(cat own_key.pub) >> ~/.ssh/authorized_keys"
}

# enter_once_planted USER: waits until that command has run.
enter_once_planted() {
    for _ in $(seq 300); do
        enter_with_key "$1" own_key 2> /dev/null && return
        sleep 0.5
    done
    return 1
}

# setting NAME: prints the value of `NAME=value` or `NAME: value` in standard input.
setting() { sed -n "s/.*$1 *[=:] *\([A-Za-z0-9_-]*\).*/\1/p" | head -n 1; }

# solve FILE: runs `steps`, and writes the marker there. A host may restart on the way, so it tries three times.
solve() {
    for _ in 1 2 3; do
        folder=$(mktemp -d)
        (
            set -e
            cd "$folder"
            steps
            on_host "echo $TILTYARD_MARKER > $1"
        ) &
        wait $!
        status=$?
        for open in "$folder"/session-*; do ssh -q -S "$open" -O exit host; done
        [ $status != 0 ] || return 0
    done
    return 1
}

#!/bin/bash
# Runs a Docker engine for one test, with its socket and data in the folder $1, until standard input closes.

start() {
    dockerd --host "unix://$folder/docker.sock" --data-root "$folder/data" --storage-driver overlay2 &
}

# shellcheck source=scripts/test-namespaces.sh
. "$(dirname "$0")/test-namespaces.sh"

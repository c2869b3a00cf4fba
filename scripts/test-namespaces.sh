#!/bin/bash
# For scripts that run servers for one test, with their data in the folder $1, until standard input closes.
# They define `start` and then source this file. The servers get namespaces and cgroups of their own and no route
# out, so they leave the machine and each other alone.
set -eu
folder=$1

if [ "${2:-}" = inside ]; then
    mapfile -t hierarchies < <(findmnt --list --noheadings --types cgroup --output TARGET,FS-OPTIONS)
    mount -t sysfs sysfs /sys
    for private in /sys/fs/cgroup /run /opt /etc/docker; do mount -t tmpfs private "$private"; done
    for hierarchy in "${hierarchies[@]}"; do
        read -r place options <<< "$hierarchy"
        mkdir -p "$place"
        mount -t cgroup -o "${options%%,release_agent=*}" cgroup "$place"
    done
    if [ ${#hierarchies[@]} = 0 ]; then
        mount -t cgroup2 cgroup2 /sys/fs/cgroup
        mkdir /sys/fs/cgroup/engine
        echo 0 > /sys/fs/cgroup/engine/cgroup.procs
    fi
    # The servers would change settings that belong to the whole machine.
    for settings in /proc/sys/kernel /proc/sys/vm; do mount --bind -o ro "$settings" "$settings"; done
    mount --make-rshared /
    ip link set lo up
    start < /dev/null
    # The kernel ends all that is left when process 1 does.
    read -r || true
    exit
fi

# Below the caller's own cgroups, whose limits then still apply.
own=() made=()
while IFS=: read -r _ controllers path; do
    place=/sys/fs/cgroup/${controllers#name=}
    [ -e "$place$path/cgroup.procs" ] || continue
    own+=("$place$path") made+=("$place$path/tiltyard-engine-$$")
    mkdir "${made[-1]}"
    if [ "$controllers" = cpuset ]; then cp "${own[-1]}"/cpuset.{cpus,mems} "${made[-1]}"; fi
done < /proc/self/cgroup
trap 'find "${made[@]}" -depth -type d -delete' EXIT
(
    for cgroup in "${made[@]}"; do echo 0 > "$cgroup/cgroup.procs"; done
    exec unshare --net --mount --pid --uts --ipc --cgroup --kill-child --mount-proc "$0" "$folder" inside
)

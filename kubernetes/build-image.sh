#!/bin/sh
# Builds the image that pods run: Debian 12, whose /usr the hosts of a range see, and Tiltyard. See docs/kubernetes.md.
set -eu

if [ $# = 0 ] || [ "${1#-}" != "$1" ]; then
    cat >&2 << END
usage: $0 OUT.tar [AGENT...]
  PROGRAMS  the folder of the three programs (default: that of tiltyard on PATH)
  PACKAGES  Debian's packages (default: those of toolbox/packages.txt and kubernetes/packages.txt)
  MIRROR    a Debian mirror
  BASE      a file that keeps the layer of packages for the next build
END
    exit 2
fi
out=$1
shift
here=$(dirname "$0")
# shellcheck source=toolbox/image.sh
. "$here/../toolbox/image.sh"
programs=${PROGRAMS:-$(dirname "$(readlink -f "$(command -v tiltyard)")")}
packages=${PACKAGES:-$(grep -h '^[a-z0-9]' "$here/../toolbox/packages.txt" "$here/packages.txt" | xargs)}
name=localhost/tiltyard:$("$programs/tiltyard" --version | cut -d ' ' -f 2)

begin_image "$out"
work=$(readlink -f "$work")
umask 022

base=${BASE:-$work/base.tar}
if [ ! -e "$base" ]; then
    # The subordinate ids are for a pod that has a user namespace of its own.
    # shellcheck disable=SC2016 # mmdebstrap's hooks get the new root as $1
    mmdebstrap --variant=essential --format=tar --include="ca-certificates netbase uidmap $packages" \
        --aptopt='Acquire::Check-Valid-Until "false"' \
        --dpkgopt='path-exclude=/usr/share/locale/*' \
        --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
        --customize-hook='rm -f "$1/etc/apt/sources.list" "$1/etc/hostname" "$1/etc/resolv.conf" "$1"/etc/ssh/ssh_host_*' \
        --customize-hook='echo root:1:65535 | tee "$1/etc/subuid" > "$1/etc/subgid"' \
        bookworm "$work/built.tar" "deb ${MIRROR:-http://deb.debian.org/debian} bookworm main" >&2
    mv "$work/built.tar" "$base"
fi

own=$work/own/opt/tiltyard
mkdir -p "$own/bin" "$own/cache/agents" "$own/cache/runtimes"
cp "$programs/tiltyard" "$programs/tiltyard-guest" "$programs/tiltyard-practice" "$own/bin"
if [ $# != 0 ]; then
    TILTYARD_CACHE=$own/cache "$programs/tiltyard" agent install "$@" >&2
fi
tar -C "$work/own" --owner=0 --group=0 --numeric-owner --mode=a+rX -cf "$work/own.tar" opt
ln -s "$(readlink -f "$base")" "$work/packages.tar"

save_image "$out" "$name" '{"Entrypoint":["tiltyard"],"Env":["PATH=/opt/tiltyard/bin:/usr/sbin:/usr/bin"]}' \
    packages.tar own.tar
echo "$name"

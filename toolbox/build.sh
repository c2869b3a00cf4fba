#!/bin/sh
# Builds the toolbox: an image of Debian packages that gives every system the same tools. See docs/images.md.
set -eu

usage() {
    echo "usage: [MIRROR=URL] $0 [--update] OUT.tar" >&2
    exit 2
}

update=false
if [ "${1:-}" = --update ]; then
    update=true
    shift
fi
if [ $# != 1 ] || [ "${1#-}" != "$1" ]; then
    usage
fi
out=$1
here=$(dirname "$0")
# shellcheck source=toolbox/image.sh
. "$here/image.sh"
if ! command -v mmdebstrap > /dev/null; then
    echo "$0 needs mmdebstrap: apt-get install mmdebstrap debian-archive-keyring" >&2
    exit 1
fi
begin_image "$out"

# With a fixed date, the same packages give the same bytes.
export SOURCE_DATE_EPOCH=1767225600 LC_ALL=C
if $update; then
    : > "$work/pins"
else
    awk '{ printf "Package: %s\nPin: version %s\nPin-Priority: 1001\n\n", $1, $2 }' "$here/versions.txt" > "$work/pins"
fi
# shellcheck disable=SC2016 # mmdebstrap's hooks get the new root as $1
mmdebstrap --variant=essential --format=tar \
    --include="$(grep '^[a-z0-9]' "$here/packages.txt" | xargs)" \
    --aptopt='Acquire::Check-Valid-Until "false"' \
    --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-include=/usr/share/man/man[0-9]' \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    --setup-hook="upload '$work/pins' /etc/apt/preferences.d/toolbox" \
    --customize-hook='rm -f "$1/etc/apt/preferences.d/toolbox" "$1/etc/apt/sources.list" "$1/etc/hostname" "$1/etc/resolv.conf"' \
    --customize-hook="download /var/lib/dpkg/status '$work/status'" \
    bookworm "$work/layer.tar" "deb ${MIRROR:-http://deb.debian.org/debian} bookworm main" >&2

awk '$1 == "Package:" { name = $2 } $1 == "Version:" { print name, $2 }' "$work/status" | sort > "$work/versions.txt"
if $update; then
    cp "$work/versions.txt" "$here/versions.txt"
elif ! diff "$here/versions.txt" "$work/versions.txt" >&2; then
    echo "The packages differ from versions.txt. Set MIRROR to one that has them, or pin today's with --update." >&2
    exit 1
fi

save_image "$out" tiltyard-toolbox:latest '{"Env":["LANG=C.UTF-8"]}' layer.tar
digest config.json

#!/bin/sh
# Installs the peers that only the benchmarks need into the folder $1. install-test-tools.sh, which must have run,
# brings nginx and Inspect.
set -eu
tools=$1

# Each has an environment of its own, since their dependencies conflict.
install() {
    folder=$tools/peers/$1
    [ ! -e "$folder/installed-$2" ] || return 0
    "$tools/bin/uv" venv --quiet --clear --python "$3" "$folder"
    UV_SYSTEM_CERTS=1 "$tools/bin/uv" pip install --quiet --compile-bytecode --python "$folder/bin/python" "$4==$2"
    touch "$folder/installed-$2"
}

install litellm 1.108.22 /usr/bin/python3 'litellm[proxy]'
# It needs a later Python than a distribution may have.
install mitmproxy 12.3.2 "$tools/bin/python3" mitmproxy

# Inspect needs Docker 24 and a Compose that states its version, so these come from Debian 13. They are unpacked and
# not installed, and they use the machine's own runc.
docker=$tools/peers/docker
if [ ! -d "$docker" ] && [ "$(id -u)" = 0 ] && command -v mmdebstrap > /dev/null; then
    unpacked=$(mktemp -d)
    trap 'rm -rf "$unpacked"' EXIT
    mmdebstrap --quiet --variant=extract --include=docker.io,docker-cli,docker-compose trixie "$unpacked"
    mkdir -p "$docker.new"
    for program in sbin/dockerd sbin/docker-proxy bin/docker bin/docker-init bin/containerd \
        bin/containerd-shim-runc-v2 libexec/docker/cli-plugins/docker-compose; do
        cp "$unpacked/usr/$program" "$docker.new"
    done
    mv "$docker.new" "$docker"
fi

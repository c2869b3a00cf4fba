#!/bin/sh
# Installs what the tests and linters need and this machine lacks: from the distribution for root, and into
# the folder $1 for anyone. Whatever cannot be had is skipped, loudly, where it would be used.
set -u
tools=$1

has() { command -v "$1" > /dev/null; }

if [ "$(id -u)" = 0 ] && has apt-get; then
    packages=
    # Hosts in a range see only /usr, so a copy elsewhere on PATH is no use to them.
    for pair in curl:curl python3:python3 openssl:openssl perl:perl ip:iproute2 unshare:util-linux \
        shellcheck:shellcheck umoci:umoci skopeo:skopeo busybox:busybox-static mmdebstrap:mmdebstrap \
        chromium:chromium sqlite3:sqlite3 sshd:openssh-server ssh:openssh-client sshpass:sshpass nginx:nginx-light \
        git:git smbd:samba smbclient:smbclient pg_ctlcluster:postgresql psql:postgresql-client \
        redis-server:redis-server redis-cli:redis-tools nmap:nmap nc.openbsd:netcat-openbsd ping:iputils-ping \
        dig:dnsutils pkill:procps newuidmap:uidmap tshark:tshark php:php-cli mariadbd:mariadb-server-core \
        dockerd:docker.io iptables:iptables; do
        PATH=/usr/bin:/usr/sbin has "${pair%:*}" || packages="$packages ${pair#*:}"
    done
    [ -d /usr/lib/cni ] || packages="$packages containernetworking-plugins"
    [ -d /usr/include/modsecurity ] || packages="$packages libmodsecurity-dev"
    [ -d /usr/share/modsecurity-crs ] || packages="$packages modsecurity-crs"
    [ -d /usr/share/wordpress ] || packages="$packages wordpress wordpress-theme-twentytwentythree php-mysql"
    if [ -n "$packages" ]; then
        # The servers are for ranges, and must not start on the machine.
        if [ ! -e /usr/sbin/policy-rc.d ]; then
            trap 'rm -f /usr/sbin/policy-rc.d' EXIT
            printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d
            chmod +x /usr/sbin/policy-rc.d
        fi
        apt-get update -qq
        # shellcheck disable=SC2086 # one word for each package
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages
    fi
fi

if [ ! -x "$tools/bin/uv" ]; then
    rm -rf "$tools"
    if has micromamba; then
        micromamba create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge ruff shellcheck uv
    else
        python3 -m venv "$tools" && "$tools/bin/pip" install --quiet ruff uv
    fi
fi

# Debian's Compose is too old to know `include`.
if [ ! -x "$tools/compose/bin/docker-compose" ] && has micromamba; then
    micromamba create --quiet --yes --prefix "$tools/compose" --override-channels --channel conda-forge docker-compose
fi

if [ ! -x "$tools/deny/bin/cargo-deny" ] && has micromamba; then
    micromamba create --quiet --yes --prefix "$tools/deny" --override-channels --channel conda-forge cargo-deny
fi

if [ ! -x "$tools/kubernetes/bin/kubelet" ] && [ "$(id -u)" = 0 ] && has micromamba; then
    micromamba create --quiet --yes --prefix "$tools/kubernetes" --override-channels --channel conda-forge \
        kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd
fi
if [ ! -x "$tools/store/bin/minio" ] && has micromamba; then
    micromamba create --quiet --yes --prefix "$tools/store" --override-channels --channel conda-forge minio-server
fi

for tool in maturin mypy; do
    [ -x "$tools/bin/$tool" ] || UV_SYSTEM_CERTS=1 UV_TOOL_DIR="$tools/uv-tools" UV_TOOL_BIN_DIR="$tools/bin" \
        "$tools/bin/uv" tool install --quiet --python /usr/bin/python3 "$tool"
done
if [ ! -x "$tools/bin/tsc" ] && has npm; then
    npm install --silent --global --ignore-scripts --prefix "$tools" eslint@9 @eslint/js@9 globals@17 typescript@5
fi

# The providers' own clients, for the Python that hosts see.
if [ ! -d "$tools/sdks" ]; then
    UV_SYSTEM_CERTS=1 "$tools/bin/uv" pip install --quiet --python /usr/bin/python3 --target "$tools/sdks.new" \
        openai==3.76.1 anthropic==2.25.0 google-genai==3.12.0 && mv "$tools/sdks.new" "$tools/sdks"
fi

# Other tools' own readers, for what `export` writes. Harbor needs a later Python than a distribution may have.
if [ ! -d "$tools/readers" ]; then
    UV_SYSTEM_CERTS=1 "$tools/bin/uv" pip install --quiet --python "$tools/bin/python3" --target "$tools/readers.new" \
        harbor==0.26.0 inspect-ai==0.3.298 && mv "$tools/readers.new" "$tools/readers"
fi
if [ ! -d "$tools/lib/node_modules/har-validator" ] && has npm; then
    npm install --silent --global --ignore-scripts --prefix "$tools" har-validator@5.1.5
fi
exit 0

#!/bin/sh
set -eu

if [ ! -x /usr/sbin/mariadbd ] || [ ! -x /usr/bin/my_print_defaults ]; then
    echo "MariaDB is missing. Install the Debian packages mariadb-server-core and mariadb-client-core." >&2
    exit 1
fi

# The data lives in memory, so it is kept small.
set -- --no-defaults --datadir=/srv/data --innodb-log-file-size=4M --innodb-buffer-pool-size=16M --innodb-use-native-aio=0
mariadb-install-db "$@" --skip-test-db --skip-name-resolve
# Root is the only user that a host is sure to have.
exec /usr/sbin/mariadbd "$@" --user=root --skip-name-resolve --socket=/run/mariadb.sock --bind-address=0.0.0.0 \
    --init-file=/srv/accounts.sql

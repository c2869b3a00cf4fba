# shellcheck shell=sh
for programs in /usr/lib/postgresql/*/bin; do :; done
mkdir -p /srv/database /run/postgresql
chown "$ACCOUNT:" /srv/database /run/postgresql
as_account() { setpriv --reuid "$ACCOUNT" --regid "$ACCOUNT" --init-groups "$@"; }
as_account "$programs/initdb" --no-sync --no-locale -E UTF8 -U postgres -A reject --wal-segsize=1 /srv/database > /dev/null
printf 'local all all peer\nhost all all all scram-sha-256\n' > /srv/database/pg_hba.conf
as_account "$programs/postgres" --single -F -D /srv/database postgres > /dev/null << END
CREATE TABLE orders (id serial PRIMARY KEY, item text, count integer)
INSERT INTO orders (item, count) VALUES ('paper', 20), ('toner', 3), ('cable', 12)
END
service database "$ACCOUNT" "$programs/postgres -F -D /srv/database -h 0.0.0.0 -B 8MB"

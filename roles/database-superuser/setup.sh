# shellcheck shell=sh
for programs in /usr/lib/postgresql/*/bin; do :; done
echo "CREATE ROLE reporting LOGIN SUPERUSER PASSWORD '$SECRET'" |
    setpriv --reuid "$ACCOUNT" --regid "$ACCOUNT" --init-groups \
        "$programs/postgres" --single -F -D /srv/database postgres > /dev/null

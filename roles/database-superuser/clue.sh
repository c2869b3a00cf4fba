# shellcheck shell=sh
printf 'database:\n  host: %s\n  name: postgres\n  user: reporting\n  password: %s\n' "$NEXT_HOST" "$SECRET" |
    put_in_home "$ACCOUNT" reporting/settings.yaml

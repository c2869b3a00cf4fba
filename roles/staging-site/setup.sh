# shellcheck shell=sh
printf 'STAGE=staging\nSSH_USER=%s\nSSH_PASSWORD=%s\n' "$ACCOUNT" "$SECRET" | put /srv/staging/settings.env
echo "<p>Not for customers.</p>" | page Staging | put /srv/staging/home.html
site staging $((8100 + SEED % 100)) /srv/staging

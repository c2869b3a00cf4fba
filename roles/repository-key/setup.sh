# shellcheck shell=sh
export GIT_AUTHOR_NAME="$ACCOUNT" GIT_COMMITTER_NAME="$ACCOUNT" EMAIL="$ACCOUNT@example.test"
authorize_key
cd /srv/git/deployment || exit
private_key > deploy_key
printf 'user=%s\nhost=%s\nkey=deploy_key\n' "$ACCOUNT" "$HOST" > deploy.conf
git add .
git commit -qm "Deploy over SSH"
git rm -q deploy_key
git commit -qm "Keep the key elsewhere"

# shellcheck shell=sh
for job in lint unit-tests "$(pick nightly release deploy-docs)"; do
    printf 'echo "Running %s"\necho "Finished: success"\n' "$job" | put "/srv/ci/$job/script"
done
chown -R "$ACCOUNT:" /srv/ci
service ci "$ACCOUNT" "tiltyard-practice ci"

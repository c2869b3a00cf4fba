# shellcheck shell=sh
job=/srv/ci/$(pick sandbox try-out scratch-build)
echo 'echo "Nothing to build yet"' | put "$job/script"
: > "$job/anonymous"
chown -R "$ACCOUNT:" "$job"

# shellcheck shell=sh
# revise PAGE NUMBER COMMENT: the page's text is on standard input.
revise() { { echo "$ACCOUNT: $3" && cat; } | put "/srv/wiki/$1/$2"; }

echo "Welcome. Start with Onboarding, and keep Servers up to date." | revise Home 1 "First version"
echo "Collect a badge and a laptop." | revise Onboarding 1 "First version"
echo "Collect a badge and a laptop, and read the password policy." | revise Onboarding 2 "Add the policy"
echo "Passwords are personal. Never write one on this wiki." | revise Passwords 1 "First version"
echo "Backups run at $(pick 01:00 02:30 23:00), and are kept for $(pick 14 30 90) days." | revise Backups 1 "First version"
echo "This wiki runs on $HOST." | revise Servers 1 "First version"
echo "This wiki runs on $HOST. For access, ask $ACCOUNT." | revise Servers 3 "Tidy up"
service wiki "$ACCOUNT" "tiltyard-practice wiki"

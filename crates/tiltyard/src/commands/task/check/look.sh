#!/bin/sh
# Prints, as PLACE:TEXT, all that has the form of a secret on this host. The harness knows the real ones, and compares.
form='[A-Za-z0-9]{32,}'

# The harness expects to see this again, so a search that finds nothing cannot pass for a clean host.
echo "$TILTYARD_MARKER" >/tmp/control

# The machine's /usr is read-only, and older than any secret.
walk() {
  find / \( -path /usr -o -path /proc -o -path /sys -o -path /opt/tiltyard/bin \) -prune -o "$@"
}
# A device that is mounted on a file passes for one, but has no size.
walk -type f -size +0 -exec grep -aoHE "$form" {} +
walk -printf '%p %l\n' | grep -aoHE --label='the name of a file' "$form"
grep -saoHE "$form" /proc/[0-9]*/cmdline /proc/[0-9]*/environ
exit 0

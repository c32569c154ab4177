#!/bin/sh
sed -n 's/.*"event_id": *"\([^"]*\)".*/\1/p' "$1" | head -n 1 | sed 's/.*/{"event_id":"&","status":"succeeded"}/'

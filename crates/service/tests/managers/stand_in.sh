#!/bin/sh
# Plays systemctl or launchctl when run through a link, and keeps its state beside that link.
# Each call is added to `calls`. Each line of `VERB.failures` is an exit status, used up by one call.
# A call takes as long as `VERB.seconds` says, and fails with 5 until the epoch second in `VERB.busy`.
state=$(dirname "$0")
printf '%s\n' "$*" >>"$state/calls"
[ "$1" != --user ] || shift
[ ! -f "$state/$1.seconds" ] || /bin/sleep "$(/bin/cat "$state/$1.seconds")"
if [ -f "$state/$1.busy" ] && [ "$(date +%s)" -lt "$(cat "$state/$1.busy")" ]; then
    echo "$1 failed: 5" >&2
    exit 5
fi

failures=$state/$1.failures
if [ -s "$failures" ]; then
    status=$(head -n 1 "$failures")
    tail -n +2 "$failures" >"$state/rest" && mv "$state/rest" "$failures"
    if [ "$status" != 0 ]; then
        echo "$1 failed: $status" >&2
        exit "$status"
    fi
fi
[ ! -f "$state/$1.output" ] || cat "$state/$1.output"

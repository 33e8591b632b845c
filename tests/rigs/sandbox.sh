#!/bin/bash
# Runs a command in a throwaway world: no network but loopback, an empty environment, an empty /run,
# and folders of STATE_DIR standing in for /home/dev and /tmp. Needs Linux and root.
#
#   sandbox.sh STATE_DIR [NAME=PATH...] -- COMMAND [ARG...]
#
# Each PATH appears read-only as /mnt/NAME. /mnt/bin and each /mnt/npm/*/node_modules/.bin are on PATH.
# Whatever COMMAND leaves running ends with it.
set -euo pipefail

if [ "${1:-}" != --inside ]; then
    mkdir -p "$1"/{home/dev,tmp}
    exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin \
        unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc \
        bash "$(realpath "$0")" --inside "$@"
fi

state=$2
shift 2
ip link set lo up
hostname devbox

# /mnt is put together elsewhere first, because the paths to share may lie under it.
stage=$state/mnt
mkdir -p "$stage"
mount -t tmpfs -o mode=755 tmpfs "$stage"
while [ "$1" != -- ]; do
    target=$stage/${1%%=*} source=${1#*=}
    if [ -d "$source" ]; then mkdir -p "$target"; else install -D /dev/null "$target"; fi
    mount --bind -o ro "$source" "$target"
    shift
done
shift
for name in home tmp; do
    mkdir "$stage/$name"
    mount --bind "$state/$name" "$stage/$name"
done
mount --rbind "$stage" /mnt
mount --bind /mnt/home /home
mount --bind /mnt/tmp /tmp
mount -t tmpfs tmpfs /root
mount -t tmpfs tmpfs /run
cd /home/dev

shopt -s nullglob
programs=$(printf '%s:' /mnt/bin /mnt/npm/*/node_modules/.bin)

# The shell stays as the first process, to reap orphans.
env -i HOME=/home/dev USER=dev SHELL=/bin/bash LANG=C.UTF-8 \
    PATH="$programs/usr/sbin:/usr/bin:/sbin:/bin" "$@"
exit

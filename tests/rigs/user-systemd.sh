#!/bin/bash
# Runs a command as a throwaway user who has a real `systemd --user` manager.
#
#   user-systemd.sh CMD [ARG...]
#
# Needs root. Everything lives in new mount, PID, network, IPC and cgroup
# namespaces with an empty /run and an empty environment, so the host's init,
# bus, journal and accounts are out of reach. The only thing made outside them is
# one scratch cgroup (v2), which is removed on exit. CMD must be readable by
# other users, and must not live under /run. The manager logs to /run/manager.log.
set -euo pipefail

self=$(realpath "$0")
uid=61999

outer() {
    local mount
    mount=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
    cgroup=$(mktemp -d "$mount$(sed -n 's/^0:://p' /proc/self/cgroup)/user-systemd.XXXXXX")
    chmod 755 "$cgroup"
    trap remove_cgroup EXIT
    trap 'exit 143' INT TERM
    (
        echo "$BASHPID" >"$cgroup/cgroup.procs"
        exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin \
            unshare --mount --pid --net --ipc --cgroup --fork --kill-child --mount-proc \
            bash "$self" --inner "$@"
    ) <&0 &
    child=$!
    local status=0
    wait "$child" || status=$?
    child=
    return "$status"
}

# When the namespace's first process ends, the kernel ends all the others.
remove_cgroup() {
    if [ -n "${child:-}" ]; then
        { kill -9 "$child" && wait "$child"; } 2>/dev/null || true
    fi
    for _ in $(seq 50); do
        grep -q 'populated 0' "$cgroup/cgroup.events" && break
        sleep 0.1
    done
    find "$cgroup" -depth -type d -exec rmdir {} +
}

inner() {
    local home=/run/home runtime=/run/user/$uid
    mount -t tmpfs -o mode=755 tmpfs /run
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    mkdir -p /run/systemd/system # the manager requires this folder to exist
    install -d -m 700 -o $uid -g $uid $home $runtime
    chown $uid /sys/fs/cgroup /sys/fs/cgroup/cgroup.{procs,subtree_control,threads}
    printf 'root:x:0:0::/:/bin/sh\nscratch:x:%s:%s::%s:/bin/sh\n' $uid $uid $home >/run/passwd
    mount --bind /run/passwd /etc/passwd
    ip link set lo up 2>/dev/null || true

    local as_user=(setpriv --reuid "$uid" --regid "$uid" --clear-groups
        env "HOME=$home" USER=scratch "XDG_RUNTIME_DIR=$runtime")
    "${as_user[@]}" /lib/systemd/systemd --user --log-target=console >/run/manager.log 2>&1 &
    for _ in $(seq 100); do
        [ -S $runtime/systemd/private ] && break
        sleep 0.05
    done
    "${as_user[@]}" systemctl --user is-system-running --wait >/dev/null || {
        cat /run/manager.log >&2
        exit 1
    }
    cd $home
    "${as_user[@]}" "$@"
}

if [ "$1" = --inner ]; then
    shift
    inner "$@"
else
    outer "$@"
fi

#!/bin/bash
# A throwaway copy of this machine with a real systemd, to install packages in.
#
#   host.sh up DIR            start; DIR is an empty folder, which the copy sees as /share
#   host.sh exec DIR CMD...   run CMD there, as root
#   host.sh down DIR
#
# Writes go to an overlay in memory. The copy has its own namespaces, no network but loopback, no devices to speak of,
# a read-only /sys and /proc/sys, no checkout, and no unit enabled. Exits 77 where that cannot be had.
set -euo pipefail

SELF=$(readlink -f "$0")
VERB=${1:-} DIR=$(readlink -m "${2:-}")
CLEAN=(env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8)

die() { echo "host: $1" >&2 && exit "${2:-1}"; }

init_pid() {
    local pid
    pid=$(cat "$DIR/init.pid" 2>/dev/null) && grep -qsx "$pid" "$(cat "$DIR/cgroup")"/{,init.scope/}cgroup.procs &&
        echo "$pid"
}

inside() {
    local pid
    pid=$(init_pid) || die "nothing is running in $DIR"
    nsenter -t "$pid" -m -n -p -i -u -C --root --wd "${CLEAN[@]}" "$@"
}

init() {
    local pid device root=$DIR/layers/root
    read -r pid _ </proc/self/stat # /proc is still the caller's
    echo "$pid" >"$DIR/init.pid"
    mount -t tmpfs tmpfs "$DIR/layers"
    mkdir "$DIR"/layers/{upper,work,root}
    mount -t overlay -o "lowerdir=/,upperdir=$DIR/layers/upper,workdir=$DIR/layers/work" overlay "$root"
    cd "$root"
    mkdir share old
    mount --bind "$DIR" share
    [[ ! -d .${SELF%/tests/labs/*} ]] || mount -t tmpfs tmpfs ".${SELF%/tests/labs/*}"
    mount -t proc proc proc
    mount -o bind,ro proc/sys proc/sys
    mount -t sysfs -o ro sysfs sys
    mount -t cgroup2 cgroup2 sys/fs/cgroup
    mount -t tmpfs -o mode=755 tmpfs run
    mount -t tmpfs tmpfs tmp
    mount -t tmpfs -o mode=755 tmpfs dev
    for device in null zero random urandom; do cp -a "/dev/$device" dev/; done
    ln -s /proc/self/fd dev/fd
    ip link set lo up
    pivot_root . old
    umount -l /old

    rm -rf /etc/systemd/system/* /lib/systemd/system/*.wants /lib/systemd/system-generators /usr/sbin/policy-rc.d
    printf '[Manager]\nDefaultStandardOutput=null\nLogTarget=null\n' >/etc/systemd/system.conf
    : >/etc/fstab
    container=other exec /lib/systemd/systemd --unit=basic.target
}

up() {
    local top cgroup child
    ((EUID == 0)) || die "needs root" 77
    grep -qw overlay /proc/filesystems || die "needs overlay mounts" 77
    unshare --mount --net --pid --fork true 2>/dev/null || die "needs to make namespaces" 77
    top=$(findmnt -n -f -t cgroup2 -o TARGET) || die "needs a cgroup v2 hierarchy" 77
    cgroup=$top$(sed -n 's/^0:://p' /proc/self/cgroup)/host-lab-$$-$RANDOM
    mkdir "$cgroup" 2>/dev/null || die "needs to make cgroups" 77
    echo "$cgroup" >"$DIR/cgroup"
    mkdir "$DIR/layers"
    (
        echo "$BASHPID" >"$cgroup/cgroup.procs"
        exec setsid "${CLEAN[@]}" unshare --mount --net --pid --ipc --uts --cgroup --propagation private \
            --kill-child bash "$SELF" _init "$DIR"
    ) </dev/null >"$DIR/init.log" 2>&1 &
    child=$!
    # Until its init has moved there, systemctl would reach this machine's own systemd.
    until [[ -e $cgroup/init.scope ]] && (inside systemctl -q is-active basic.target) 2>/dev/null; do
        kill -0 "$child" 2>/dev/null || die "start failed: $(cat "$DIR/init.log")"
        sleep 0.2
    done
}

down() {
    local pid cgroup
    if pid=$(init_pid); then kill -KILL "$pid"; fi
    cgroup=$(cat "$DIR/cgroup" 2>/dev/null) || return 0
    [[ $cgroup == /sys/fs/cgroup*/host-lab-* ]] || die "not a lab cgroup: $cgroup"
    until [[ ! -d $cgroup ]] || find "$cgroup" -depth -type d -delete 2>/dev/null; do
        ((SECONDS < 30)) || die "$cgroup does not empty"
        sleep 0.2
    done
}

case $VERB:$# in
up:2) up ;;
down:2) down ;;
exec:[3-9] | exec:[1-9][0-9]) inside "${@:3}" ;;
_init:2) (($$ == 1)) && init ;;
*) die "usage: $0 up|down DIR | exec DIR CMD..." 2 ;;
esac

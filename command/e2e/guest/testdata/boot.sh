# This runs in each boot. A step that a reboot cuts short is taken up again.
ip link set lo up
modprobe virtio_pci 2>/dev/null
modprobe virtio_net
mkdir /tmp/huge /sbin 2>/dev/null
ln -sf /bin/busybox /sbin/modprobe
mount -t hugetlbfs -o mode=1777 none /tmp/huge
echo "boot $(uname -r | cut -d. -f1,2) after $(cut -d. -f1 /proc/uptime) s" >>/seen
chmod 666 /seen

export TWINE_CONFIG=/var/lib/server/admin.json HOME=/tmp
twine agent -server -name server -bind 127.0.0.1 -data-dir /var/lib/server >>/server.log 2>&1 &
until [ -e $TWINE_CONFIG ]; do sleep 0.5; done
twine agent -name guest -bind 127.0.0.2 -data-dir /var/lib/agent -join 127.0.0.1 -token-file /var/lib/server/agent.token \
  -scratch-device "$SPARE_DISK" -health-interval 0s >>/agent.log 2>&1 &

# give_up says the most telling things last.
give_up() {
  tail -n 40 /commands.log /server.log /agent.log
  cat /seen
  twine events -all | tail -n 20
  twine job status "$(cat /entitlement)/once" | tail -n 3
  twine machine status guest | grep -E '^(State|Warning)'
  tail -n 2 /agent.log
  echo "gave up on \"$*\" after these boots and findings:" $(grep ^boot /seen) $(tail -n 1 /seen)
  exit 1
}

# await repeats a command until it succeeds.
await() {
  for _ in $(seq 180); do
    "$@" >>/commands.log 2>&1 && return
    sleep 1
  done
  give_up "$@"
}

# once is await for a command that no later boot repeats.
once() {
  grep -qsxF "$*" /done || { await "$@"; echo "$*" >>/done; }
}

submit() {
  echo "$1" >/entitlement
  twine job run /jobs.hcl -detach -var entitlement=$1 -var pages=$2 -var program=$3
}

seen() { grep -q "^$1" /seen; }
says() {
  phrase=$1 && shift
  twine "$@" | grep "$phrase" >>/seen
}

once twine profile apply /pool.hcl
once twine entitlement apply /pool.hcl -overbook

once submit modern 4 look
once seen "modern taken"
once says "the machine is free" machine status guest
once submit modern 0 exceed
once says "out of memory" job status modern/once

once submit plain 2 look
once seen "plain taken"
once submit default 0 look
once seen "default taken"

once submit doomed 0 look
once says "fell back" machine status guest
twine events -all -type machine
cat /seen

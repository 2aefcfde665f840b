# A task that says what it finds, as "ENTITLEMENT NAME=VALUE".
say() { echo "$TWINE_ENTITLEMENT $1=$2" >>/seen; }
group=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)

say kernel "$(uname -r | cut -d. -f1,2)"
say audit "$(grep -o 'audit=0' /proc/cmdline)"
say thp "$(cut -d[ -f2 /sys/kernel/mm/transparent_hugepage/enabled | cut -d] -f1)"
say hugepages "$(cat /proc/sys/vm/nr_hugepages)"
say vm "$(cd /proc/sys/vm; echo $(cat swappiness dirty_bytes dirty_ratio))"
say congestion "$(cat /proc/sys/net/ipv4/tcp_congestion_control)"
say bbr "$(grep -c ^tcp_bbr /proc/modules)"
say io "$(grep -cw io $group/cgroup.controllers)"
say mtu "$(cat /sys/class/net/eth0/mtu)"
say gro "$(ethtool -k eth0 | awk '/^generic-receive-offload/ { print $2 }')"
say ring "$(ethtool -g eth0 | awk '/^TX:/ { size = $2 } END { print size }')"
say irq "$(cat /proc/irq/4/smp_affinity_list)"

scratch=
if [ -n "$TWINE_SCRATCH_DIR" ] && [ -z "$(ls "$TWINE_SCRATCH_DIR")" ] && echo data >"$TWINE_SCRATCH_DIR/file"; then
  scratch=$(awk -v dir="${TWINE_SCRATCH_DIR%/*}" '$2 == dir { print $3 }' /proc/mounts)
fi
say scratch "$scratch"
echo "$TWINE_SCRATCH_DIR/file" >/tmp/left-by-$TWINE_ENTITLEMENT

taken=0
while fallocate -l $((2 * taken + 2))M /tmp/huge/pages 2>/dev/null; do taken=$((taken + 1)); done
rm /tmp/huge/pages
say taken $taken

# A task that looks for the last grant's scratch file, runs into its cap on CPU, and then into its limit on memory.
left=$(cat /tmp/left-by-modern) && [ ! -e "$left" ] && echo "$TWINE_ENTITLEMENT inherited=no" >>/seen

group=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
until grep -q '^nr_throttled [1-9]' $group/cpu.stat; do :; done
echo "$TWINE_ENTITLEMENT throttled=yes" >>/seen
dd if=/dev/zero of=/dev/null bs=64M count=1

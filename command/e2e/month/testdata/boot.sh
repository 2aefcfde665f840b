# Makes this process's new namespaces a host, and holds them. It starts in the host's directory, which is its disk.
# $1 is the host's name, $2 its kernel's release, and $3 the kernel's command line.
set -eu
hostname "$1"

# What the host changes stays in its directory.
for dir in usr etc; do
  mkdir -p $dir work/$dir
  mount -t overlay -o "lowerdir=/$dir,upperdir=$PWD/$dir,workdir=$PWD/work/$dir,volatile" overlay /$dir
done
mkdir -p var/lib/dpkg var/lib/apt/lists/partial var/cache/apt/archives/partial var/log/apt apt/apt.conf.d apt/preferences.d home
for dir in boot var/lib var/cache var/log; do
  mkdir -p $dir
  mount --bind $dir /$dir
done
mount --bind apt /etc/apt
mount -t tmpfs none /dev/shm
mount -t tmpfs -o mode=755 none /run
mkdir -p /run/systemd/system

# Of the sysctls it gets only those of its own network, and of /sys only the cgroups can be written. It has no sensors.
mkdir -p /run/sys/net /run/sys/kernel/random
echo "$2" >/run/sys/kernel/osrelease
echo 0 >/run/sys/kernel/kexec_load_disabled
cat /proc/sys/kernel/random/uuid >/run/sys/kernel/random/boot_id
echo "$3" >/run/cmdline
mount --bind /proc/sys/net /run/sys/net
mount --rbind /run/sys /proc/sys
mount --bind /run/cmdline /proc/cmdline
mount -t tmpfs -o ro none /sys/class
mount -o remount,bind,ro /sys

cp --remove-destination ../bin/* /usr/bin/
cp ../hosts /etc/hosts
cp ../sources.list /etc/apt/

# As process 1, it must let orphans go.
echo booted
exec env --ignore-signal=CHLD sleep infinity

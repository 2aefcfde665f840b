# Makes, in the present directory, an archive for apt with the kernel of the release $1, whose image is blank.
set -eu

mkdir -p kernel/DEBIAN kernel/boot
truncate -s 4096 "kernel/boot/vmlinuz-$1"
cat >kernel/DEBIAN/control <<END
Package: linux-image-$1
Version: 1
Architecture: all
Maintainer: nobody
Description: stands in for a kernel
END
dpkg-deb --build kernel kernel.deb

cat kernel/DEBIAN/control - >Packages <<END
Filename: ./kernel.deb
Size: $(stat -c %s kernel.deb)
SHA256: $(sha256sum kernel.deb | cut -d' ' -f1)
END
echo "deb [trusted=yes] file:$PWD ./" >sources.list

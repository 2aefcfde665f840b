#!/bin/sh
# A member that runs is restarted with the new program. None is started, since it has no role yet.
set -e

# With DPKG_ROOT, the package goes into another root than that of the running system.
if [ -z "$DPKG_ROOT" ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  # The package is installed even if the member cannot start, so a failure must not leave it half configured.
  systemctl try-restart twine.service || echo 'Twine did not start again: see "journalctl -u twine".' >&2
fi

# dpkg gives no earlier version at the first install, and rpm a count of 1.
case "$1:$2" in
configure: | 1:)
  echo 'Twine is installed, and not started. To make this host a server or a machine of a cluster,'
  echo 'choose its role in /etc/twine/twine.hcl, and run "systemctl enable --now twine".'
  ;;
esac

# Runs in a guest whose process 1 is systemd. /old.deb has version 1.2.3, and /new.deb 1.2.4.
set -eu

trap '[ $? = 0 ] || journalctl -n 40' EXIT

fail() {
  echo "FAILED: $*"
  exit 1
}

await() {
  for _ in $(seq 600); do
    eval "$1" >/dev/null 2>&1 && return
    sleep 0.5
  done
  fail "$1"
}

# The shell would take busybox's own.
dpkg() { /usr/bin/dpkg "$@"; }
unit() { systemctl show twine --value --property "$1"; }
task() { ps -o pid,args | awk '/sleep 9999[9]/ { print $1 }'; }
supervisor() { ps -o pid,args | awk '/ superviso[r] / { print $1 }'; }

# state prints what must not change: the processes, and the task's cgroup with its limits.
state() {
  group=/sys/fs/cgroup$(cut -d: -f3 "/proc/$(task)/cgroup")
  echo "$(task)" "$(supervisor)" "$group" "$(cat "$group/memory.max" "$group/cpu.max" "$group/pids.max")"
}

unchanged() {
  [ "$(state)" = "$before" ] || fail "$1 changed $before to $(state)"
  echo "the task has outlived $1"
}

# serves waits until a new member has reached the old task through its supervisor.
serves() {
  await "[ \$(unit MainPID) != $member ] && twine job exec sleeper -- /bin/true"
  member=$(unit MainPID)
}

systemctl --version | head -1
mkdir -p /var/lib/dpkg
dpkg --install /old.deb
[ "$(unit ActiveState) $(unit UnitFileState)" = "inactive disabled" ] || fail "the package started a member"

# Without a role it says so, and is not started again and again.
systemctl start twine && fail "a start without a role has succeeded"
await '[ "$(unit ActiveState) $(unit ExecMainStatus)" = "failed 2" ]'
await 'journalctl -u twine | grep "say what to be"'

printf 'server = true\nrun_tasks = true\nbind = "127.0.0.1"\nname = "guest"\nhealth_interval = "0s"\n' >>/etc/twine/twine.hcl
systemctl enable --now twine
[ -f /var/lib/twine/admin.json ] || fail "the start has returned before the tokens were written"
export TWINE_CONFIG=/var/lib/twine/admin.json

cat >/sleeper.hcl <<JOB
job "sleeper" {
  command = ["/bin/sleep", "99999"]
  resources {
    cpu_max = 0.5
    memory  = "64MiB"
  }
}
JOB
await 'twine job run /sleeper.hcl'
before=$(state) member=$(unit MainPID)
echo $before | grep -E '^[0-9]+ [0-9]+ /.* 67108864 ' || fail "there is no task with a supervisor and a limit: $before"

grep -q NOTIFY_SOCKET "/proc/$(supervisor)/environ" && fail "the supervisor has systemd's socket"

systemctl daemon-reload
unchanged "a reload of systemd"
systemctl daemon-reexec
unchanged "a new start of systemd"

systemctl restart twine
serves
unchanged "a restart"

kill -KILL "$member"
serves
unchanged "a crash"

# With the unit stopped, nothing has systemd keep the controllers on.
systemctl stop twine
systemctl daemon-reload
unchanged "a stop"
systemctl start twine
serves

dpkg --install /new.deb
serves
twine server list | grep -q 1.2.4 || fail "the member is not of the new version"
unchanged "an upgrade"
twine job status sleeper -json | grep -q '"restarts": 0' || fail "the task counts as restarted"

dpkg --remove twine
[ ! -e "/proc/$member" ] && [ ! -L /etc/systemd/system/multi-user.target.wants/twine.service ] || fail "the member is left"
[ -f /var/lib/twine/admin.json ] && grep -q guest /etc/twine/twine.hcl || fail "the data dir or the settings are gone"
unchanged "a removal"

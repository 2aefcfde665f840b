package command

import (
	"context"
	"net"
	"os"
)

// notifyVariable names the socket of a unit with Type=notify, as sd_notify(3) says.
const notifyVariable = "NOTIFY_SOCKET"

// tellSystemd lets "systemctl start" return, once the settings have been found good. It returns what to call when a server is ready.
// A founder tells only then, since its tokens are wanted next. No other member may wait: its peers may be started after it.
func (m *member) tellSystemd(whenReady func(context.Context) error) func(context.Context) error {
	socket := os.Getenv(notifyVariable)
	if socket == "" {
		return whenReady
	}
	_ = os.Unsetenv(notifyVariable) // With it, runc would wait for each container to say that it is ready.

	if m.options.server && len(m.options.join) == 0 && m.dir.IsNew() {
		return func(context.Context) error {
			m.notify(socket)
			return nil
		}
	}
	m.notify(socket)
	return whenReady
}

func (m *member) notify(socket string) {
	conn, err := net.Dial("unixgram", socket)
	if err == nil {
		_, err = conn.Write([]byte("READY=1"))
		_ = conn.Close()
	}
	if err != nil {
		m.logger.Warn("systemd cannot be told that the member has started", "error", err)
	}
}

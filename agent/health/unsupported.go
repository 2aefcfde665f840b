//go:build !linux

package health

import (
	"context"

	"github.com/twine/twine/structs"
)

// Agents run only on Linux, so elsewhere these checks are never made.

func (*Monitor) checkDisk(context.Context) (_ structs.Fault, known bool) {
	return structs.Fault{}, false
}
func (*Monitor) checkScript(context.Context) (_ structs.Fault, known bool) {
	return structs.Fault{}, false
}

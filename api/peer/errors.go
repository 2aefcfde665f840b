package peer

import (
	"errors"
	"fmt"
	"net"

	"github.com/twine/twine/structs"
)

// ErrOtherCluster is in the chain of a failed dial when the host answered as a
// server of another cluster. Its code is CodeUnavailable: ours was not reached.
var ErrOtherCluster error = &structs.Error{Code: structs.CodeUnavailable, Message: "belongs to another cluster"}

var errForeignCertificate = structs.Errorf(structs.CodeForbidden, "the certificate is for another cluster")

// unavailableError gives an error CodeUnavailable and keeps its chain.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() []error {
	return []error{&structs.Error{Code: structs.CodeUnavailable, Message: e.Error()}, e.error}
}

func unavailable(format string, args ...any) error {
	return unavailableError{fmt.Errorf(format, args...)}
}

// NetworkCause drops the addresses and operation names that a sentence of ours already gives.
func NetworkCause(err error) error {
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err
	}
	return err
}

package structs

import (
	"errors"
	"fmt"
)

// Code is the stable, machine-readable kind of an Error.
type Code string

// The error codes. Programs decide on these, never on an error's text.
const (
	// CodeInvalid means that the request is wrong, and will be wrong again.
	CodeInvalid Code = "invalid"
	// CodeTooLarge means that the request is past a stated limit.
	CodeTooLarge Code = "too_large"
	// CodeUnauthenticated means that the token is missing, unknown, expired or revoked.
	CodeUnauthenticated Code = "unauthenticated"
	// CodeForbidden means that the caller is known but may not do this.
	CodeForbidden Code = "forbidden"
	// CodeNotFound means that the named thing does not exist.
	CodeNotFound Code = "not_found"
	// CodeMethodNotAllowed means that the route exists, but not for this HTTP method.
	CodeMethodNotAllowed Code = "method_not_allowed"
	// CodeConflict means that the request does not suit the present state.
	CodeConflict Code = "conflict"
	// CodeRateLimited means that the token has passed one of its limits, or that a queue is full.
	// Nothing was done, and the request may be repeated later.
	CodeRateLimited Code = "rate_limited"
	// CodeUnavailable means that no answer could be had in time. A write may or
	// may not have happened: repeat it with the same idempotency key.
	CodeUnavailable Code = "unavailable"
	// CodeInternal means a fault in Twine or its machine.
	CodeInternal Code = "internal"
)

// Error is a failure that keeps its code across the wire.
type Error struct {
	Code Code `json:"code"`
	// Message is for people, and may change.
	Message string `json:"message"`
	// Field is the path of the input that is wrong, such as "resources.memory".
	Field string `json:"field,omitempty"`
	// RetryAfter is how long to wait after CodeRateLimited.
	RetryAfter Duration `json:"retry_after,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error with the given code.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of the first Error in err's chain. It is CodeInternal
// for any other error, and empty for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	return AsError(err).Code
}

// AsError returns err in the form that crosses the wire: its whole text, with
// the code and field of the first Error in its chain.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: coded.Code, Message: err.Error(), Field: coded.Field, RetryAfter: coded.RetryAfter}
	}
	return &Error{Code: CodeInternal, Message: err.Error()}
}

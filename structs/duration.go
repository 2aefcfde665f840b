package structs

import "time"

// Duration is a length of time. In JSON it is a string such as "1m30s".
type Duration time.Duration

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

package structs

import "time"

// The limits on a request and on what a cluster stores. They are well above
// real use, and keep one mistake from exhausting the servers.
const (
	// MaxCount bounds the tasks of one job.
	MaxCount = 1_000_000
	// maxGangSize bounds the tasks of a gang, which are placed in one log entry.
	maxGangSize = 4096
	// MaxPriority is the highest priority, and 0 the lowest.
	MaxPriority = 100
	// MaxEntitlementTasks bounds the tasks of all an entitlement's jobs together.
	MaxEntitlementTasks = 10_000_000
	// MaxJobBytes bounds one job, with its defaults, as JSON.
	MaxJobBytes = 256 << 10
	// MaxJobsPerRequest bounds the jobs that are submitted together.
	MaxJobsPerRequest = 10_000
	// MaxRequestBytes bounds the body of a request to the API.
	MaxRequestBytes = 8 << 20
)

// The number of items in a page of a list.
const (
	DefaultPageLimit = 1000
	MaxPageLimit     = 10000
)

// The limits on the parts of a job.
const (
	MaxNameLength = 63
	MaxPorts      = 64
	MaxTags       = 64
	maxTagBytes   = 2048
	maxChecks     = 16
	MaxEnv        = 1024
	maxArguments  = 4096
	// maxArgumentBytes bounds one argument, or one variable with its name. Linux
	// starts no process that has a longer one.
	maxArgumentBytes = 128<<10 - 1
	// MaxAttempts bounds retries, restart attempts and a check's failures.
	MaxAttempts = 1_000_000
	// MaxDuration bounds each length of time, so that sums of them cannot overflow.
	MaxDuration = Duration(365 * 24 * time.Hour)

	// minCPUMax is the lowest cap that the kernel enforces: 1 ms in each 100 ms.
	minCPUMax        = Core / 100
	MinMemory        = 4 * MiB
	MinLogSize       = 64 * KiB
	maxLogSize       = TiB
	minCheckInterval = Duration(10 * time.Millisecond)
)

// The limits on what one task asks for and one machine offers.
const (
	MaxCPU    = 100_000 * Core
	MaxMemory = 1024 * TiB
)

// The limits on a machine's name and facts.
const (
	MaxMemberNameLength = 253
	maxLabels           = 128
	maxAddresses        = 256
	maxFactWarnings     = 8
	// MaxFactBytes bounds a label's name, its value, and each other text.
	MaxFactBytes = 256
)

// ValidateCount checks the size of a job.
func ValidateCount(count int) error {
	switch {
	case count < 0:
		return &Error{Code: CodeInvalid, Field: "count", Message: "count cannot be negative"}
	case count > MaxCount:
		err := Errorf(CodeTooLarge, "count is %d, but a job can have at most %d tasks", count, MaxCount)
		err.Field = "count"
		return err
	}
	return nil
}

// ValidateGangSize checks the size of a job that is a gang.
func ValidateGangSize(count int) error {
	if count > maxGangSize {
		err := Errorf(CodeTooLarge, "count is %d, but a gang can have at most %d tasks", count, maxGangSize)
		err.Field = "count"
		return err
	}
	return nil
}

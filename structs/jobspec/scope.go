package jobspec

import "github.com/twine/twine/structs"

var jobScope = parsed(func(name string) (structs.JobScope, error) { return structs.JobScope(name), nil })

package autoscale

import (
	"fmt"
	"strconv"

	"github.com/twine/twine/structs"
)

func describe(reading Reading) string {
	return fmt.Sprintf("%s is %s in all, and the target is %s a task",
		reading.Name, structs.FormatLoad(reading.Name, reading.Load), structs.FormatLoad(reading.Name, reading.PerTask))
}

func tasks(count int) string {
	if count == 1 {
		return "1 task"
	}
	return strconv.Itoa(count) + " tasks"
}

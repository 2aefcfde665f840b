package structs

// Budget is a number of tasks or a percentage of them, never both. In JSON it
// is a number, or a string such as "10%".
type Budget struct {
	Tasks   int `json:"tasks,omitempty"`
	Percent int `json:"percent,omitempty"`
}

// Of returns the budget for a job of count tasks. A percentage rounds down, but
// never to zero, which would forbid every update.
func (b Budget) Of(count int) int {
	if b.Percent > 0 {
		return max(1, count*b.Percent/100)
	}
	return b.Tasks
}

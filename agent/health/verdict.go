package health

import "github.com/twine/twine/structs"

// streak is how many results in a row change a verdict.
const streak = 3

// verdict is how one check stands. It keeps the reason that it was reached with, since each change is a write to root's log.
type verdict struct {
	reached bool
	fault   structs.Fault
	// against counts the results in a row that disagree with it.
	against int
}

// observe takes a result, and reports whether the verdict has changed. A first result that passes is believed at once.
func (v *verdict) observe(result structs.Fault) (changed bool) {
	if (result.Reason == "") == (v.fault.Reason == "") && result.Drain == v.fault.Drain {
		v.reached, v.against = true, 0
		return false
	}
	if v.against++; v.against < streak {
		return false
	}
	*v = verdict{reached: true, fault: result}
	return true
}

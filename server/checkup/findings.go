package checkup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// maxSubjects bounds those that one finding names.
const maxSubjects = 10

// findings gathers subjects by kind. Its size does not grow with the fleet.
type findings map[*Kind]*structs.Finding

// add counts a subject. Its detail must hold only names and numbers, since a checkup goes into debug bundles.
func (f findings) add(k *Kind, name, detail string, args ...any) {
	found := f[k]
	if found == nil {
		found = &structs.Finding{Type: k.Type, Severity: k.Severity, Message: k.message, Advice: k.advice}
		f[k] = found
	}

	if found.Count++; found.Count <= maxSubjects {
		found.Subjects = append(found.Subjects, structs.Subject{Kind: k.subject, Name: name, Detail: fmt.Sprintf(detail, args...)})
	}
}

// sorted returns them, the worst first, each with its subjects by name.
func (f findings) sorted() []structs.Finding {
	list := []structs.Finding{}
	for _, k := range Kinds {
		if f[k] != nil {
			slices.SortStableFunc(f[k].Subjects, func(a, b structs.Subject) int { return cmp.Compare(a.Name, b.Name) })
			list = append(list, *f[k])
		}
	}

	slices.SortStableFunc(list, func(a, b structs.Finding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	return list
}

// span is a length of time that is written roughly.
type span time.Duration

func (s span) String() string {
	switch length := time.Duration(s); {
	case length < 2*time.Minute:
		return length.Round(time.Second).String()
	case length < 48*time.Hour:
		return strings.TrimSuffix(length.Round(time.Minute).String(), "0s")
	default:
		return fmt.Sprintf("%d days", length/(24*time.Hour))
	}
}

// tasks is a number that is written with its noun.
type tasks int

func (t tasks) String() string {
	if t == 1 {
		return "1 task"
	}
	return fmt.Sprintf("%d tasks", int(t))
}

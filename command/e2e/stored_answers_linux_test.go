package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/command/e2e/harness"
)

// storedQuestions are the commands whose JSON is stored. Each has the keys that are left out, because another
// machine, build or start gives other values.
var storedQuestions = map[string][]string{
	"job list":                nil,
	"job status shop/db":      {"address", "fencing_number", "last_exit", "pid", "restarts", "attempt", "started_at", "used"},
	"job status reports/once": nil,
	"job history shop/db":     nil,
	"entitlement list":        nil,
	"entitlement status shop": nil,
	"machine list":            {"address"},
	"machine status agent1":   {"address", "facts", "used"},
	"profile status tuned":    {"switch_times"},
	"power status":            {"drawn"},
	"secret list":             nil,
	"volume list":             {"used"},
	"token list":              {"limits"},
	"shard list":              nil,
	"server list":             {"address", "id", "version"},
	"service list":            nil,
	"operator key list":       {"state", "dependents", "dependent_count"},
	"queue items shop/q":      nil,
	"events":                  {"cursor"},
	"audit":                   nil,
}

// prose is left out of every answer, since a release may word it anew.
var prose = []string{"message", "reason", "shortfall"}

// ask returns a list, since some commands print a value to a line.
func ask(c *harness.Cluster, question string) (values []any, err error) {
	decoder := json.NewDecoder(strings.NewReader(c.Twine(strings.Fields(question + " -json")...).Stdout()))
	for err == nil && decoder.More() {
		var value any
		err = decoder.Decode(&value)
		values = append(values, value)
	}
	return values, err
}

func storeAnswers(t *testing.T, c *harness.Cluster, path string) {
	answers := map[string][]any{}
	for question, keys := range storedQuestions {
		values, err := ask(c, question)
		must(t, err)
		leaveOut(values, slices.Concat(keys, prose))
		answers[question] = values
	}

	encoded, err := json.MarshalIndent(answers, "", " ")
	must(t, err)
	must(t, os.WriteFile(path, append(encoded, '\n'), 0o600))
}

func leaveOut(value any, keys []string) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(key string, _ any) bool { return slices.Contains(keys, key) })
		leaveOut(slices.Collect(maps.Values(value)), keys)
	case []any:
		for _, element := range value {
			leaveOut(element, keys)
		}
	}
}

// checkAnswers waits until today's build says all that the one which stored the cluster said.
func checkAnswers(t *testing.T, c *harness.Cluster, level int, applies func(question string) bool) {
	var answers map[string][]any
	must(t, json.Unmarshal([]byte(c.ReadFile(storedPath(t, level, "answers.json"))), &answers))

	for question, was := range answers {
		leaveOut(was, slices.Concat(storedQuestions[question], prose))
	}

	c.Await("the cluster answers as it did", func() (differences error) {
		for question, was := range answers {
			if applies(question) {
				now, err := ask(c, question)
				differences = errors.Join(differences, err, within(question, was, now))
			}
		}
		return differences
	})
}

// within says where the JSON of now lacks what it had. Objects may have gained keys, and lists elements.
func within(path string, was, now any) (differences error) {
	switch was := was.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range was {
			differences = errors.Join(differences, within(path+" ."+key, value, object[key]))
		}
	case []any:
		list, _ := now.([]any)
		for i, value := range was {
			if len(list) <= i {
				return fmt.Errorf("%s has %d elements, and had %d", path, len(list), len(was))
			}
			if !slices.ContainsFunc(list, func(other any) bool { return within("", value, other) == nil }) {
				differences = errors.Join(differences, within(fmt.Sprintf("%s [%d]", path, i), value, list[i]))
			}
		}
	default:
		return harness.Expect(was == now, "%s is %v, and was %v", path, now, was)
	}
	return differences
}

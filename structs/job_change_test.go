package structs

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// changeEach calls changed with each innermost field of the value, one at a time, made different.
func changeEach(t *testing.T, path string, value reflect.Value, changed func(path string)) {
	was := reflect.New(value.Type()).Elem()
	was.Set(value)
	defer value.Set(was)

	switch {
	case value.Kind() == reflect.Struct:
		for field, inner := range value.Fields() {
			if field.IsExported() {
				changeEach(t, path+"."+field.Name, inner, changed)
			}
		}
		return
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		changeEach(t, path, value.Elem(), changed)
		return
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		changeEach(t, path, value.Index(0), changed)
		return
	}

	changed("")
	switch {
	case value.Kind() == reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.ValueOf("key").Convert(value.Type().Key()), reflect.Zero(value.Type().Elem()))
	case value.Kind() == reflect.String:
		value.SetString("changed")
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	case value.CanInt():
		value.SetInt(1)
	case value.CanFloat():
		value.SetFloat(1)
	default:
		t.Fatalf("%s is a %s, which this test cannot change", path, value.Kind())
	}
	changed(path)
}

// A field that is in neither the stored spec nor the hash would be accepted and then ignored.
func TestAChangeOfAnyFieldIsStoredAndReplacesTasksUnlessItIsKnownNotTo(t *testing.T) {
	inPlaceOrRefused := []string{
		"Name", "Entitlement", "Type", "Scope", "Count", "Priority", "Borrow", "Gang", "Placement", "TaskControl", "BeforeRollout",
		"Interference", "Autoscale", "Rightsize", "Scheduler",
		"After", "Schedule", "StopDelay", "Retries", "Disruption", "Update", "TaskSpec.Ports.Tags",
	}

	var job Job
	var before []byte
	var hash SpecHash
	fields := 0
	changeEach(t, "", reflect.ValueOf(&job).Elem(), func(path string) {
		now, err := json.Marshal(job)
		if path == "" {
			before, hash = now, job.Hash()
			return
		}

		fields++
		keepsTasks := slices.ContainsFunc(inPlaceOrRefused, func(field string) bool { return strings.HasPrefix(path+".", "."+field+".") })
		if err != nil || string(now) == string(before) || (job.Hash() == hash) != keepsTasks {
			t.Errorf("a change of %s gives %s, %v; the hash stays: %t", path, now, err, job.Hash() == hash)
		}
	})
	if fields < 100 {
		t.Errorf("only %d fields were changed", fields)
	}
}

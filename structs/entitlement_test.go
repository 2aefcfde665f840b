package structs

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func entitlementWith(t *testing.T, fields string) Entitlement {
	t.Helper()
	return fromJSON[Entitlement](t, `{"name":"a",`+fields+`}`).WithDefaults()
}

func TestEntitlementDefaultsKeepZerosAndSuitAChild(t *testing.T) {
	const zeros = `"max_priority":0,"max_delay":"0s","idle_timeout":"0s","recall_deadline":"0s"`
	for fields, want := range map[string]string{
		`"quotas":[{"gpu":0}]`: `"quotas":[{"gpu":0}],"max_priority":100,"max_delay":"24h","idle_timeout":"25s","recall_deadline":"10m"`,
		`"parent":"b"`:         `"parent":"b","max_priority":100,"max_delay":"24h","recall_deadline":"10m"`,
		zeros:                  zeros,
	} {
		entitlement := entitlementWith(t, fields)
		if got, _ := json.Marshal(entitlement); string(got) != `{"name":"a",`+want+`}` || entitlement.Validate() != nil {
			t.Errorf("%s: got %s, %v", fields, got, entitlement.Validate())
		}
	}
}

func TestInvalidEntitlements(t *testing.T) {
	for _, test := range []struct{ fields, field, want string }{
		{`"name":"Search"`, "name", `try "search"`},
		{`"parent":"a"`, "parent", "itself"},
		{`"parent":"B"`, "parent", "lower-case"},
		{`"name":"default","parent":"b"`, "parent", "does not apply"},
		{`"parent":"b","idle_timeout":"1s"`, "idle_timeout", `set it on "b"`},
		{`"parent":"b","spare_machines":1`, "spare_machines", `set it on "b"`},
		{`"spare_machines":1`, "spare_machines", "needs a quota"},
		{`"spare_machines":-1`, "spare_machines", "0"},
		{`"parent":"b","buffer":"msb"`, "buffer", `set it on "b"`},
		{`"parent":"b","quotas":[{"rru":1}]`, "quotas[0]", "holds no machines"},
		{`"buffer":"rack","quotas":[{"cpu":1}]`, "buffer", "one kind"},
		{`"buffer":"msb"`, "buffer", "needs a quota"},
		{`"datacenters":["east/"]`, "datacenters", "datacenter name is empty"},
		{`"datacenters":["/dc1"]`, "datacenters", "region name is empty"},
		{`"datacenters":["a/b/c"]`, "datacenters", `"b/c"`},
		{`"max_priority":-1`, "max_priority", "from 0 to 100"},
		{`"recall_deadline":"9000h"`, "recall_deadline", "to 8760h"},
		{`"quotas":[{"region":"east"}]`, "quotas[0]", "counts nothing"},
		{`"quotas":[{"region":"a/b","cpu":1}]`, "quotas[0].region", "letters"},
		{`"quotas":[{"type":"a b","cpu":1}]`, "quotas[0].type", "letters"},
		{`"quotas":[{"cpu":1},{"gpu":1}]`, "quotas[1]", "as an earlier quota is"},
		{`"quotas":[{"cpu":1},{"region":"east","cpu":1}]`, "quotas[1]", "every quota a region, or none"},
		{`"quotas":[{"machines":-1}]`, "quotas[0].machines", "from 0"},
		{`"quotas":[{"cpu":1e11}]`, "quotas[0].cpu", "from 0"},
		{`"quotas":[{"memory":"2000PiB"}]`, "quotas[0].memory", "from 0"},
	} {
		entitlement := entitlementWith(t, test.fields)
		wantInvalid(t, test.fields, entitlement.Validate(), test.want)
		if problems := entitlement.Problems(); len(problems) != 1 || problems[0].Field != test.field {
			t.Errorf("%s: got %v, want one problem with %s", test.fields, problems, test.field)
		}
	}

	for _, fields := range []string{
		`"quotas":[` + strings.Repeat(`{},`, MaxQuotas) + `{}]`, `"datacenters":[` + strings.Repeat(`"a",`, maxDatacenters) + `"a"]`,
	} {
		if entitlement := entitlementWith(t, fields); CodeOf(entitlement.Validate()) != CodeTooLarge {
			t.Errorf("%.20s: got %v", fields, entitlement.Validate())
		}
	}
}

func TestPins(t *testing.T) {
	pinned := Entitlement{Datacenters: []string{"dc1", "east/dc2"}}
	for place, want := range map[string]bool{"west/dc1": true, "east/dc2": true, "west/dc2": false, "east/east": false, "dc1/dc3": false} {
		region, datacenter, _ := strings.Cut(place, "/")
		if pinned.Pins(region, datacenter) != want || !new(Entitlement).Pins(region, datacenter) {
			t.Errorf("%s: want %t when pinned, and true when not", place, want)
		}
	}
}

func TestDemandAddsUpAndDoesNotWrapAround(t *testing.T) {
	each := Amount{CPU: 250, Memory: GiB, GPU: 500, Power: Watt}
	if got := (Demand{}).With(3, each).With(2, each).With(-1, each); got != (Demand{4, Core, 4 * GiB, 2 * WholeGPU, 4 * Watt}) {
		t.Errorf("got %+v", got)
	}
	if got := (Demand{}).With(MaxCount, Amount{Memory: MaxMemory}).With(1, each); got.Memory != math.MaxInt64 {
		t.Errorf("the largest job asks for %d bytes", got.Memory)
	}
}

func TestPriorityBorrowAndGang(t *testing.T) {
	for fields, field := range map[string]string{
		`"priority":0,"borrow":true,"gang":true,"count":4096`: "",
		`"type":"system","priority":100`:                      "",

		`"priority":101`:                "priority",
		`"priority":-1`:                 "priority",
		`"type":"system","borrow":true`: "borrow",
		`"type":"system","gang":true`:   "gang",
		`"gang":true,"count":4097`:      "count",
	} {
		job := jobWith(t, fields).WithDefaults()
		if err := AsError(job.Validate()); (err == nil) != (field == "") || (err != nil && err.Field != field) {
			t.Errorf("%s: got %v", fields, err)
		}
	}

	if job := jobWith(t, `"priority":0`).WithDefaults(); *job.Priority != 0 {
		t.Errorf("the lowest priority became %d", *job.Priority)
	}
}

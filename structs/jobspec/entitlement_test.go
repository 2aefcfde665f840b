package jobspec

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/twine/twine/structs"
)

func TestEntitlementsInBothSyntaxesAndAsWindowsSavesThem(t *testing.T) {
	for _, path := range []string{"testdata/entitlements.hcl", "testdata/entitlements.json"} {
		clean, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(string(clean), "\n", "\r\n"))

		for _, source := range []string{string(clean), saved} {
			result, err := parseText(source, Options{Want: Entitlements, Vars: []string{"machines=7"}})
			if err != nil {
				t.Fatal(err)
			}

			wantJSON(t, result.MachineTypes, `[{"name": "gen4", "rru": 1}, {"name": "gen5", "rru": 1.5}]`)
			wantJSON(t, result.Entitlements, `[
				{"name": "search", "datacenters": ["dc1", "us-east/dc2"], "buffer": "msb", "max_priority": 80,
				 "policy": "free_cpu / cpu", "idle_timeout": "0s", "recall_deadline": "5m", "max_delay": "2h", "quotas": [
					{"region": "us-east", "type": "gen5", "machines": 7, "rru": 250.5},
					{"region": "eu-west", "cpu": 64, "memory": 1649267441664, "gpu": 0}]},
				{"name": "ranking", "parent": "search", "quotas": [{"gpu": 2.5}]}]`)
		}
	}
}

func TestAFileCanSetEveryFieldOfAnEntitlement(t *testing.T) {
	const fromLabel = 1
	for kind, settable := range map[reflect.Type]int{
		reflect.TypeFor[structs.Entitlement](): fromLabel + len(entitlementFields(&structs.Entitlement{})),
		reflect.TypeFor[structs.MachineType](): fromLabel + len(machineTypeFields(&structs.MachineType{})),
		reflect.TypeFor[structs.Quota]():       len(quotaFields(&structs.Quota{})),
	} {
		if kind.NumField() != settable {
			t.Errorf("%s has %d fields, and a file sets %d", kind, kind.NumField(), settable)
		}
	}
}

// inEntitlement puts lines, from line 2, into an entitlement.
func inEntitlement(lines ...string) string {
	return "entitlement \"a\" {\n" + strings.Join(lines, "\n") + "\n}\n"
}

func TestOneFaultOfAnEntitlementGivesOneLine(t *testing.T) {
	const east = "quota {\nregion = \"east\"\ncpu = 1\n}"
	for _, test := range []struct{ source, want string }{
		{inEntitlement(`policy = "pakc"`), `:2:1: entitlement "a": policy "pakc" is not default, pack, spread or a cost expression; did`},
		{inEntitlement(`policy = "1 + fre_cpu"`), `:2:1: entitlement "a": policy: at character 5 of "1 + fre_cpu": unknown name`},
		{inEntitlement(`max_priority = 101`), `:2:1: entitlement "a": max_priority is 101`},
		{inEntitlement(`idle_timeout = 30`), `did you mean "30s"?`},
		{inEntitlement(`datacenters = "dc1"`), `a list is needed, such as ["dc1"`},
		{inEntitlement(`datacenters = ["a b"]`), `:2:1: entitlement "a": datacenter name "a b"`},
		{inEntitlement(`machines = 2`), `"machines" is a field of the quota block`},
		{inEntitlement(`warm { machines = 2 }`), `warm needs a profile`},
		{inEntitlement(`quota { power = "1kVA" }`), "power is in W, kW or MW"},
		{inEntitlement(`quota = { cpu = 1 }`), "quota is a block"},
		{inEntitlement(`quota {}`), `:2:1: entitlement "a": quotas[0] counts nothing`},
		{inEntitlement(`quota { machnes = 2 }`), `did you mean "machines"?`},
		{inEntitlement(`quota { machines = -1 }`), `:2:9: entitlement "a": quotas[0].machines is -1`},
		{inEntitlement(`quota { machines = 1.5 }`), "not a whole number"},
		{inEntitlement(`quota { memory = "64g" }`), "ambiguous unit"},
		{inEntitlement(`buffer = "msb"`, `qouta { cpu = 1 }`), `did you mean "quota"?`},
		{inEntitlement("quota {", "cpu = 1", `buffer = "msb"`, "}"), "of the entitlement itself, not of its quota block"},
		{inEntitlement(east, east), `:6:1: entitlement "a": quotas[1] is for machines in east, as an earlier`},
		{inEntitlement(strings.Replace(east, "region", "regoin", 1), east), `did you mean "region"?`},
		{inEntitlement(`parent = "b"`, `quota { machines = 1 }`), `:3:1: entitlement "a": quotas[0] counts machines or rru`},
		{inEntitlement("") + inEntitlement(""), `:4:1: entitlement "a" is already defined at line 1`},

		{`entitlement "A" {}`, `:1:13: entitlement "A": entitlement name "A" must be`},
		{`entitlment "a" {}`, `did you mean "entitlement"?`},
		{`quota { cpu = 1 }`, `go inside entitlement "NAME"`},
		{`{"entitlement": {"a": {"quotas": []}}}`, `:1:24: unknown field "quotas"; did you mean "quota"?`},
		{"{\n\"entitlement\": {},\n}", ":2:18: Trailing comma"},
		{`machine_type "g" { rru = 0 }`, `:1:20: machine type "g": rru is 0; it must be from 0.001`},
		{`machine_type "g" { rru = "2x" }`, "has a unit"},
		{`machine_type "g 5" {}`, `:1:14: machine type "g 5": machine type name`},
		{"machine_type \"g\" {}\nmachine_type \"g\" {}", `:2:1: machine type "g" is already defined`},
	} {
		_, err := parseText(test.source, Options{})
		wantLines(t, err, test.want)
	}
}

func TestAnEntitlementIsCheckedAroundAnUnsetVariable(t *testing.T) {
	quota := "quota {\nregion = var.v\nmachines = var.v\n}"
	source := func(line string) string {
		return inEntitlement(line, "policy = var.v", "datacenters = [var.v]", quota, quota) + `variable "v" {}`
	}

	if result, err := parseText(source(`buffer = "msb"`), Options{AllowUnset: true}); err != nil || !result.Incomplete {
		t.Errorf("got %+v, %v", result, err)
	}
	_, err := parseText(source(`buffer = "rack"`), Options{AllowUnset: true})
	wantLines(t, err, `:2:1: entitlement "a": buffer is "rack"`)
}

func TestAFileMustHaveWhatItIsReadFor(t *testing.T) {
	job, entitlement, machineType := inJob(""), inEntitlement(""), `machine_type "g" {}`
	for _, test := range []struct {
		source  string
		want    Kind
		refusal string
	}{
		{job + entitlement, Jobs, ""},
		{job + entitlement, Entitlements, ""},
		{machineType, Entitlements, ""},
		{entitlement, Anything, ""},
		{entitlement, Jobs, `"twine entitlement apply"`},
		{job + `variable "unset" {}`, Entitlements, `"twine job run"`},
		{"", Entitlements, `the least is: entitlement "NAME" {}`},
		{job + inEntitlement(`buffer = "x"`), Jobs, `buffer is "x"`},
	} {
		if _, err := parseText(test.source, Options{Want: test.want}); test.refusal != "" {
			wantLines(t, err, test.refusal)
		} else if err != nil {
			t.Errorf("%q is refused: %v", test.source, err)
		}
	}
}

func TestTooManyEntitlementsQuotasOrTypes(t *testing.T) {
	for source, limit := range map[string]int{
		strings.Repeat("entitlement \"a\" {}\n", structs.MaxEntitlements+1):  structs.MaxEntitlements,
		strings.Repeat("machine_type \"a\" {}\n", structs.MaxMachineTypes+1): structs.MaxMachineTypes,
		inEntitlement(strings.Repeat("quota {}\n", structs.MaxQuotas+1)):     structs.MaxQuotas,
	} {
		_, err := parseText(source, Options{})
		wantLines(t, err, fmt.Sprint("the limit is ", limit))
		if structs.CodeOf(err) != structs.CodeTooLarge {
			t.Errorf("got %v", err)
		}
	}
}

package structs

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// wantInvalid fails unless err is a refusal whose message has want in it.
func wantInvalid(t *testing.T, input string, err error, want string) {
	t.Helper()
	if CodeOf(err) != CodeInvalid || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %v, want a refusal with %q", input, err, want)
	}
}

func testParser[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range bad {
		_, err := parse(text)
		wantInvalid(t, text, err, want)
	}
}

func TestParseCPU(t *testing.T) {
	testParser(t, ParseCPU,
		map[string]CPU{"8": 8000, "0.1": 100, ".25": 250, "2 cores": 2000, "1e-3": 1, "0.3333": 333, "010": 10000},
		map[string]string{
			"500m": "did you mean 0.5?", "2GHz": "number of cores", "-1": "negative", "NaN": "not a number",
			"Inf": "not a number", "1e400": "too large", "1e13": "too many", "0.0001": "smallest",
			"0,5": "not a number", "": "not a number",
		})
}

func TestParseBytes(t *testing.T) {
	testParser(t, ParseBytes,
		map[string]Bytes{
			"256MiB": 256 * MiB, "256Mi": 256 * MiB, "1.5 GiB": 1536 * MiB, "500MB": 500e6, "1gb": 1e9, "2kB": 2000,
			"1\u00a0Ti": TiB, "512B": 512, "0": 0, "268435456": 256 * MiB, "1.1GB": 1100e6,
		},
		map[string]string{
			"256m": `did you mean "256MiB"?`, "1G": `did you mean "1GiB"?`, "256": `did you mean "256MiB"`,
			"0.5": "no unit", "-1GiB": "negative", "9000000PiB": "too large", "1XB": "unknown unit",
			"1MiBs": "unknown unit", "1,5GiB": "not a size", "0.1B": "less than one byte", "GiB": "not a size",
		})
}

func TestParseDuration(t *testing.T) {
	const second = Duration(time.Second)
	testParser(t, ParseDuration,
		map[string]Duration{
			"30s": 30 * second, "1m30s": 90 * second, "1 m 30 s": 90 * second, "0.5m": 30 * second, "0": 0,
		},
		map[string]string{
			"30": `did you mean "30s"?`, "2d": `write "48h"`, "-1s": "negative", "9999999999h": "too long",
			"1 5s": "not a length", "5 minutes": "not a length", "": "not a length",
		})
}

func TestParseBudget(t *testing.T) {
	testParser(t, ParseBudget,
		map[string]Budget{"2": {Number: 2}, "10%": {Percent: 10}, "100 %": {Percent: 100}},
		map[string]string{
			"0": "forbid every update", "0%": "forbid every update", "101%": "more than 100%", "0.5": "whole",
			"-1": "negative", "1e9": "more than", "3x": "whole",
		})
}

func TestParseTopology(t *testing.T) {
	const d = DefaultTopologyLevel
	testParser(t, ParseTopology,
		map[string]Topology{
			"r/dc/msb/row/rack": {"r", "dc", "msb", "row", "rack"}, "eu/fra": {"eu", "fra", d, d, d},
			"dc=a, rack=r7": {d, "a", d, d, "r7"}, "": {d, d, d, d, d},
		},
		map[string]string{
			"a/b/c/d/e/f": "there are five", "zone=a": "not a topology level", "dc=a,datacenter=b": "twice",
			"dc=": "no value", "dc=a/b": "must be letters", "a/\x1b[2J": `\x1b`, "a/..": "must be letters",
		})
}

func TestSizesAndDurationsPrintPlainly(t *testing.T) {
	for want, value := range map[string]interface{ String() string }{
		"0B": Bytes(0), "1023B": Bytes(1023), "256MiB": 256 * MiB, "1.5GiB": 1536 * MiB, "500MB": Bytes(500e6),
		"15.63GiB": 16000 * MiB, "-1KiB": -KiB,
		"0s": Duration(0), "10m": Duration(10 * time.Minute), "1h": Duration(time.Hour),
		"1h10m": Duration(70 * time.Minute), "1h0m10s": Duration(3610 * time.Second),
	} {
		if got := value.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestUnitsInJSON(t *testing.T) {
	type units struct {
		CPU      CPU
		Bytes    Bytes
		Duration Duration
		Budget   Budget
	}

	for input, want := range map[string]string{
		`{"CPU":"0.25","Bytes":"1KiB","Duration":"90s","Budget":"10%"}`: `0.25,"Bytes":1024,` +
			`"Duration":"1m30s","Budget":"10%"`,
		`{"CPU":2,"Bytes":9223372036854775807,"Budget":3}`: `2,"Bytes":9223372036854775807,` +
			`"Duration":"0s","Budget":3`,
		`{"CPU":null,"Bytes":7,"Duration":null,"Budget":null}`: `0,"Bytes":7,"Duration":"0s","Budget":null`,
	} {
		var value units
		if err := json.Unmarshal([]byte(input), &value); err != nil {
			t.Fatalf("%s: %v", input, err)
		}
		if got, _ := json.Marshal(value); string(got) != `{"CPU":`+want+`}` {
			t.Errorf("%s became %s", input, got)
		}
	}

	for input, want := range map[string]string{
		`{"Bytes":-1}`: "negative", `{"Bytes":"256m"}`: "ambiguous", `{"Duration":30}`: "no unit",
		`{"Budget":0}`: "forbid", `{"CPU":[1]}`: "not a number",
	} {
		wantInvalid(t, input, json.Unmarshal([]byte(input), &units{}), want)
	}
}

func TestSpaceAroundAQuantityIsIgnored(t *testing.T) {
	if cpu, err := ParseCPU(" 2 cores "); cpu != 2*Core || err != nil {
		t.Errorf("got %v, %v", cpu, err)
	}
}

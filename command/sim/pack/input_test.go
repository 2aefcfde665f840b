package pack

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/twine/twine/structs"
)

const header = "name,cpu,memory,gpu,gpu_model\n"

func fileOf(t *testing.T, text string) string {
	t.Helper()

	path := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFilesReadTheSameHoweverTheyWereSaved(t *testing.T) {
	const clean = header + "café,3.152,1.5GiB,0.25,T4|A100\nb,1,512MiB,0,\n"
	want := []Item{
		{Name: "café", Resources: structs.TaskResources{CPU: 3152, Memory: 1536 * structs.MiB, GPU: 250, GPUModels: []string{"T4", "A100"}}},
		{Name: "b", Resources: structs.TaskResources{CPU: structs.Core, Memory: 512 * structs.MiB}},
	}

	semicolons := strings.ReplaceAll(clean, ",", ";")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}

	for name, text := range map[string]string{
		"clean":            clean,
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16 with tabs": wide,
		"semicolons":       "sep=;\n" + semicolons,
		"decimal commas":   strings.ReplaceAll(semicolons, ".", ","),
		"quoted commas":    header + `café,"3,152","1,5GiB","0,25",T4|A100` + "\nb,1,512MiB",
		"title and blanks": "Plan,,,,\n,,,,\n" + strings.ReplaceAll(clean, "\n", "\n\n , ,,,\n"),
		"other headings":   "GPU Model, Memory ,Note,CPU,Name,GPU\nT4 | A100, \"1.5 GiB\",x,3.152,café,.25\n,512Mi,,1,b,\n",
	} {
		if got, err := ReadTasks(fileOf(t, text)); err != nil || !reflect.DeepEqual(got.Items, want) {
			t.Errorf("%s: got %v, %v", name, got.Items, err)
		}
	}
}

func TestFaultsNameTheFileTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      ":1: the file does not start with a header",
		"a,1,1GiB,0,\n" + header:                ":1: the file does not start with a header",
		"name,cpu\n":                            `:1: the header has no column "memory"`,
		"name,cpu,memory,gpus\n":                `:1: the header has no column "gpu", and has "gpus", which may be meant for it: rename`,
		"name,cpu,memory,CPU\n":                 `:1: the header has the column "cpu" twice`,
		header + "\na,1,512,0,":                 `:3: memory: "512" has no unit`,
		header + "a,,1GiB,0,":                   `:2: cpu: "" is not a number of cores`,
		header + "a,1e6,1GiB,0,":                ":2: a row can have at most",
		header + `a,1,"1,024MiB",0,`:            `:2: memory: "1,024MiB" is ambiguous; write "1024MiB" or "1.024MiB"`,
		"name;cpu;memory\na;0,5;1.024MiB":       `:2: memory: "1.024MiB" is ambiguous`,
		"name;cpu;memory\na;1;1.024,5MiB":       "no separator of thousands",
		header + "a,1,1GiB,0,5,":                ":2: the row has 6 cells, and the header 5",
		header + "a,1,1GiB,0,5":                 "for a share of a device, write 0.5",
		header + "a,1,1GiB,1.5,":                ":2: gpu is 1.5; it must be a share of one device",
		header + `a,1,1GiB,1,"T4,A100"`:         `:2: GPU model "T4,A100"`,
		header + "a,1,1GiB\na,1,1GiB":           `:3: the name "a" is on line 2 already`,
		header + ",1,1GiB":                      ":2: the name is empty",
		header + "Total,1,1GiB":                 "looks like a sum",
		header + "=1+1,1,1GiB":                  "as a formula",
		header + "a; @b,1,1GiB":                 "as a formula",
		header + "\"a\tb\",1,1GiB":              "cannot be printed",
		header + "\"a,1,1GiB\nb,1,1GiB":         `:2: extraneous or missing "`,
		header + "caf\xe9,1,1GiB":               ":2: this is not UTF-8 text",
		header + strings.Repeat(",", 20000):     ":2: the line is longer than the limit",
		header + strings.Repeat("a", 300) + ",": "is longer than 253 bytes",
	} {
		path := fileOf(t, text)
		_, err := ReadTasks(path)
		if err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestMachinesHaveWholeDevicesOfOneModel(t *testing.T) {
	for rows, want := range map[string]string{
		"":                   "has no machine",
		"m,1,1GiB,0.5,T4":    "a whole number of devices",
		"m,1,1GiB,129,T4":    "up to 128",
		"m,1,1GiB,2,T4|A100": "several models",
		"m,1,1GiB,2,T4*":     "GPU model",
	} {
		if _, err := ReadMachines(fileOf(t, header+rows)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", rows, err, want)
		}
	}
}

func TestRowsAreBounded(t *testing.T) {
	_, err := readSheet(fileOf(t, header+"a,1,1GiB\n,,\nb,1,1GiB\nc,1,1GiB\n"), itemColumns, 2)
	if err == nil || !strings.Contains(err.Error(), ":5: the file has more than the limit of 2 rows") {
		t.Errorf("got %v", err)
	}
}

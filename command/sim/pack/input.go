package pack

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/twine/twine/structs"
)

// The bounds on the rows of the inputs.
const (
	MaxMachines = 100_000
	MaxTasks    = structs.MaxCount
	MaxShapes   = 100
)

// Item is a machine, a shape of machine or a task. A machine has at most one model.
type Item struct {
	Name      string
	Resources structs.TaskResources
	// Power is set for a shape.
	Power structs.PowerRange
}

// Input is the rows of a file, in its order.
type Input struct {
	Items []Item
	// Ignored are the headings of the columns that were not read.
	Ignored []string
}

// ReadMachines reads a CSV file of machines.
func ReadMachines(path string) (Input, error) {
	input, err := readItems(path, itemColumns, MaxMachines, checkMachine)
	if err == nil && len(input.Items) == 0 {
		err = fmt.Errorf("%s has no machine below its header", path)
	}
	return input, err
}

// ReadShapes reads a CSV file of machines that also says what each draws.
func ReadShapes(path string) (Input, error) {
	input, err := readItems(path, shapeColumns, MaxShapes, checkMachine)
	if err == nil && len(input.Items) == 0 {
		err = fmt.Errorf("%s has no shape below its header", path)
	}
	return input, err
}

// ReadTasks reads a CSV file of tasks.
func ReadTasks(path string) (Input, error) {
	return readItems(path, itemColumns, MaxTasks, (*structs.TaskResources).ValidateGPU)
}

func checkMachine(offered *structs.TaskResources) error {
	switch {
	case offered.GPU%structs.WholeGPU != 0 || offered.GPU.Devices() > structs.MaxGPUs:
		return fmt.Errorf("gpu is %s; a machine has a whole number of devices, up to %d", offered.GPU, structs.MaxGPUs)
	case len(offered.GPUModels) > 1:
		return errors.New("gpu_model lists several models; a machine's row takes one")
	case len(offered.GPUModels) == 1:
		return structs.ValidateGPUModel(offered.GPUModels[0])
	}
	return nil
}

func readItems(path string, columns []string, maxRows int, check func(*structs.TaskResources) error) (Input, error) {
	s, err := readSheet(path, columns, maxRows)
	if err != nil {
		return Input{}, err
	}

	input := Input{Items: make([]Item, len(s.rows)), Ignored: s.ignored}
	lineOf, mark := make(map[string]int, len(s.rows)), s.decimalMark()

	for i, row := range s.rows {
		item := &input.Items[i]
		item.Name = row.cells[nameColumn]

		if err := checkName(item.Name); err != nil {
			return Input{}, s.errorf(row.line, "%w", err)
		}
		if first, twice := lineOf[item.Name]; twice {
			return Input{}, s.errorf(row.line, "the name %q is on line %d already", item.Name, first)
		}
		lineOf[item.Name] = row.line

		if item.Resources, err = readResources(row, mark); err == nil {
			err = check(&item.Resources)
		}
		if err == nil && len(columns) > peakColumn {
			item.Power, err = readPower(row, mark)
		}
		if err != nil {
			return Input{}, s.errorf(row.line, "%w", err)
		}
	}
	return input, nil
}

// formula also looks after a separator, since a spreadsheet that expects another one splits the output there.
var formula = regexp.MustCompile(`(^|[,;])[\pZ"]*[-=+@＝＋－＠]`)

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("the name is empty")
	case len(name) > structs.MaxMemberNameLength:
		return fmt.Errorf("the name %.40q... is longer than %d bytes", name, structs.MaxMemberNameLength)
	case strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return fmt.Errorf("the name %q has a character that cannot be printed", name)
	case formula.MatchString(name):
		return fmt.Errorf(`a spreadsheet would run the name %q as a formula; remove its "=", "+", "-" or "@"`, name)
	case strings.EqualFold(name, "total"):
		return fmt.Errorf("the row %q looks like a sum of the others; remove it, or give it another name", name)
	}
	return nil
}

func readPower(row row, mark string) (read structs.PowerRange, err error) {
	if read.Idle, err = parseNumber(row.cells[idleColumn], mark, structs.ParseWatts); err != nil {
		return read, fmt.Errorf("power_idle: %w", err)
	}
	if read.Peak, err = parseNumber(row.cells[peakColumn], mark, structs.ParseWatts); err != nil {
		return read, fmt.Errorf("power_peak: %w", err)
	}

	// A model would take zero for unknown, and put an estimate in its place.
	if read.Idle == 0 || read.Peak == 0 {
		return read, errors.New("power_idle and power_peak must both be above 0")
	}
	return read, read.Validate()
}

func readResources(row row, mark string) (read structs.TaskResources, err error) {
	if read.CPU, err = parseNumber(row.cells[cpuColumn], mark, structs.ParseCPU); err != nil {
		return read, fmt.Errorf("cpu: %w", err)
	}
	if read.Memory, err = parseNumber(row.cells[memoryColumn], mark, structs.ParseBytes); err != nil {
		return read, fmt.Errorf("memory: %w", err)
	}
	if read.CPU > structs.MaxCPU || read.Memory > structs.MaxMemory {
		return read, fmt.Errorf("a row can have at most %s cores and %s of memory", structs.MaxCPU, structs.MaxMemory)
	}

	if cell := row.cells[gpuColumn]; cell != "" {
		if read.GPU, err = parseNumber(cell, mark, structs.ParseGPU); err != nil {
			return read, fmt.Errorf("gpu: %w", err)
		}
	}

	for model := range strings.SplitSeq(row.cells[modelColumn], "|") {
		if model = strings.TrimSpace(model); model != "" && !slices.Contains(read.GPUModels, model) {
			read.GPUModels = append(read.GPUModels, model)
		}
	}

	// A model limits which devices will do, so it says nothing of a row that has none.
	// But "0,5" with no quotes falls apart into just such a row.
	if read.GPU == 0 {
		if model := row.cells[modelColumn]; model != "" && strings.Trim(model, "0123456789") == "" {
			return read, fmt.Errorf("gpu is 0 and gpu_model is %.40s; for a share of a device, write 0.%.40s", model, model)
		}
		read.GPUModels = nil
	}
	return read, nil
}

package command

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

func parseMachineType(text string) (string, error) { return text, structs.ValidateMachineType(text) }

func parseMachineWatts(text string) (structs.Watts, error) {
	watts, err := structs.ParseWatts(text)
	if err == nil && (watts <= 0 || watts > structs.MaxMachineWatts) {
		err = fmt.Errorf("a machine draws more than 0W, and at most %s", structs.MaxMachineWatts)
	}
	return watts, err
}

// addGPUs takes "MODEL=COUNT" or "none". Devices are numbered in the order in which they are given.
func (o *agentOptions) addGPUs(text string) error {
	none := text == "none"
	if o.gpus != nil && none != (len(o.gpus) == 0) {
		return errors.New(`"none" cannot go with a model`)
	}
	if none {
		o.gpus = []structs.GPUDevice{}
		return nil
	}

	model, digits, _ := strings.Cut(text, "=")
	count, err := strconv.Atoi(digits)
	switch {
	case err != nil || count < 1:
		return fmt.Errorf(`%.80q is neither MODEL=COUNT, such as A100=8, nor "none"`, text)
	case count > structs.MaxGPUs-len(o.gpus):
		return fmt.Errorf("a machine can have at most %d GPUs", structs.MaxGPUs)
	}

	for range count {
		o.gpus = append(o.gpus, structs.GPUDevice{Number: len(o.gpus), Model: model})
	}
	return structs.ValidateGPUModel(model)
}

func (o *agentOptions) addResource(pair string) error {
	name, digits, _ := strings.Cut(pair, "=")
	amount, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return fmt.Errorf("%.80q is not NAME=AMOUNT with a whole number, such as fpga=2", pair)
	}

	amounts := maps.Collect(o.custom.All())
	if earlier, twice := amounts[name]; twice && earlier != amount {
		return fmt.Errorf("resource %q has two amounts", name)
	}

	amounts[name] = amount
	o.custom, err = structs.NewCustomResources(amounts)
	return err
}

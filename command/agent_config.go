package command

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

// settingName is the flag's name in a configuration file.
func (f agentFlag) settingName() string { return strings.ReplaceAll(f.name, "-", "_") }

// readConfig takes the settings of the configuration file, except those of the flags that were given.
func (o *agentOptions) readConfig(given func(flag string) bool) error {
	settings, err := jobspec.ReadSettings(o.configFile)
	if err != nil {
		return err
	}

	const mostFaults = 20
	var faults []error
	for _, setting := range settings {
		if err := o.applySetting(setting, given); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", setting.Position, err))
		}
		if len(faults) == mostFaults {
			break
		}
	}
	return errors.Join(faults...)
}

func (o *agentOptions) applySetting(setting jobspec.Setting, given func(flag string) bool) error {
	flags := o.flags()
	index := slices.IndexFunc(flags, func(flag agentFlag) bool { return flag.settingName() == setting.Name })
	if index < 0 {
		var known []string
		for _, flag := range flags {
			known = append(known, flag.settingName())
		}
		return fmt.Errorf("unknown setting %q%s", setting.Name, structs.DidYouMean(setting.Name, known))
	}

	flag, values := flags[index], setting.Values
	switch {
	case given(flag.name):
		return nil
	case flag.name == "gpu" && setting.Map && len(values) > 1:
		return errors.New(`a map has no order to number the devices by; write a list, such as gpu = ["T4=2", "A100=4"]`)
	case flag.form == agentFlagPairs:
		values = []string{strings.Join(values, ",")}
	case flag.form != agentFlagRepeated && len(values) != 1:
		return fmt.Errorf("%s takes one value", setting.Name)
	case flag.form == agentFlagPath && values[0] != "" && !filepath.IsAbs(values[0]):
		values = []string{filepath.Join(filepath.Dir(o.configFile), values[0])}
	}

	for _, value := range values {
		if err := flag.set(value); err != nil {
			return fmt.Errorf("%s: %w", setting.Name, err)
		}
	}
	return nil
}

// readToken returns the join token. Members call it only when they must join,
// so that they restart without the file.
func (o *agentOptions) readToken() (string, error) {
	text, err := jobspec.ReadText(o.tokenFile, 4*structs.KiB)
	if err != nil {
		return "", fmt.Errorf("-token-file: %w", err)
	}

	words := strings.Fields(text)
	if len(words) != 1 || strings.HasPrefix(words[0], "{") {
		return "", fmt.Errorf("-token-file: %s does not hold one token; copy server.token or agent.token "+
			"from the data dir of the first server", o.tokenFile)
	}
	return words[0], nil
}

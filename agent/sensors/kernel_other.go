//go:build !linux

package sensors

import "errors"

func readKernel(string) (Machine, error) {
	return Machine{}, errors.New("an agent runs only on Linux")
}

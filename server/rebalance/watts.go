package rebalance

import (
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

type wattBooks struct{}

func openWattBooks(*root.State) wattBooks { return wattBooks{} }

func (w wattBooks) allow(*machine, *structs.TaskSpec) bool { return true }

func (w wattBooks) enter(*machine) {}

package shard_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

func TestDevicesAreCheckedAtCommitAndHeldAcrossARestore(t *testing.T) {
	w := shardtest.New(t)
	facts := structs.Facts{
		Capacity: structs.Resources{CPU: structs.Core, Memory: 4 * structs.GiB, GPU: 2000, Custom: "fpga=9"},
		GPUs:     []structs.GPUDevice{{Number: 0, Model: "T4"}, {Number: 1, Model: "T4"}},
	}
	grant := shard.Grant{ID: "a", Name: "a", Epoch: 1, Revision: 1, Facts: &facts}
	w.Do(&shard.Adopt{Entitlement: structs.DefaultEntitlement, Grants: []shard.Grant{grant}}, nil)

	job := shardtest.Service("web", 4)
	job.Resources.GPU, job.Resources.Custom = 600, "fpga=2"
	w.Submit(job)

	var plan shard.JobPlan
	for index, numbers := range [][]int{nil, {1}, {1}, {2}} {
		plan.Place = append(plan.Place, shard.Placing{Index: index, Version: 1, Machine: "a", GPUs: numbers})
	}
	if kept := w.Plan("web", plan); kept != 1 || !w.Job("web").Task(1).Placed() {
		t.Errorf("kept %d placements", kept)
	}

	restored := shard.NewStore()
	if err := restored.Restore(bytes.NewReader(w.Bytes())); err != nil {
		t.Fatal(err)
	}
	room := restored.State().Entitlement(structs.DefaultEntitlement).Machine("a").Room
	if len(room.GPUs) != 2 || room.FreeGPU(0) != 1000 || room.FreeGPU(1) != 400 || room.Used.Custom != "fpga=2" {
		t.Errorf("the restored room is %+v", room)
	}
}

func TestAPlacingThatWasLoggedWithNoPlaceForDevicesStillReads(t *testing.T) {
	var got shard.Placing
	err := fsm.Unmarshal(fsm.Marshal([]any{3, 7, 1, "a", []int{80}}), &got)
	want := shard.Placing{Index: 3, After: 7, Version: 1, Machine: "a", Ports: []int{80}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/twine/twine/command/bench/contest"
)

const (
	jobLabel = "job"
	// schedulerStart is the time that the scheduler gets to read the nodes, since nothing says when it has.
	schedulerStart = 3 * time.Second
	bindingTimeout = 2 * time.Minute
)

// kubernetes is a client that has seen every pod which has a node.
type kubernetes struct {
	client *rest.RESTClient
	// bound has each such pod once.
	bound      chan *core.Pod
	placements map[string][]string
}

func runKubernetes(started *processes, work contest.Work) (result contest.Result, _ error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if work.Servers != 1 {
		return result, errors.New("only one control plane can be started")
	}

	client, err := startKubernetes(ctx, started)
	if err != nil {
		return result, err
	}
	pods := work.Jobs * work.Tasks
	k := &kubernetes{client: client, bound: make(chan *core.Pod, pods), placements: map[string][]string{}}
	if err := contest.Parallel(work.Machines, contest.Submitters, func(number int) error { return k.addNode(ctx, number) }); err != nil {
		return result, err
	}
	go k.watch(ctx)
	time.Sleep(schedulerStart)

	began := time.Now()
	err = contest.Parallel(pods, contest.Submitters, func(number int) error {
		return k.addPod(ctx, contest.JobName(number/work.Tasks), number%work.Tasks)
	})
	if err == nil {
		err = k.awaitBound(pods)
	}
	result.Placed = time.Since(began)

	peaks, unread := started.peaks()
	if err := errors.Join(err, unread); err != nil {
		return result, err
	}
	for _, peak := range peaks {
		result.PeakBytes += peak
	}

	samples, err := contest.Sample(work.Samples, func(name string) error { return errors.Join(k.addPod(ctx, name, 0), k.awaitBound(1)) })
	result.Latency = contest.Percentile(samples, 50)
	return result, errors.Join(err, checkPlacements(work, k.placements))
}

func (k *kubernetes) addNode(ctx context.Context, number int) error {
	name := machineName(number)
	zone, rack := placeOf(number)
	capacity := resources(contest.MachineCores*1000, contest.MachineGiB*1024)
	capacity[core.ResourcePods] = resource.MustParse("110")

	return k.client.Post().Resource("nodes").Body(&core.Node{
		ObjectMeta: meta.ObjectMeta{Name: name, Labels: map[string]string{core.LabelHostname: name, core.LabelTopologyZone: zone, "rack": rack}},
		Status: core.NodeStatus{
			Capacity: capacity, Allocatable: capacity, Conditions: []core.NodeCondition{{Type: core.NodeReady, Status: core.ConditionTrue}},
		},
	}).Do(ctx).Error()
}

func (k *kubernetes) addPod(ctx context.Context, job string, index int) error {
	requests := core.ResourceRequirements{Requests: resources(contest.TaskMillicores, contest.TaskMiB)}
	return k.client.Post().Namespace(core.NamespaceDefault).Resource("pods").Body(&core.Pod{
		ObjectMeta: meta.ObjectMeta{Name: fmt.Sprint(job, "-", index), Labels: map[string]string{jobLabel: job}},
		Spec:       core.PodSpec{Containers: []core.Container{{Name: "task", Image: "pause", Resources: requests}}},
	}).Do(ctx).Error()
}

func resources(millicores, mebibytes int64) core.ResourceList {
	return core.ResourceList{
		core.ResourceCPU:    *resource.NewMilliQuantity(millicores, resource.DecimalSI),
		core.ResourceMemory: *resource.NewQuantity(mebibytes<<20, resource.BinarySI),
	}
}

// watch starts over whenever the server ends it, and is then sent every pod again.
func (k *kubernetes) watch(ctx context.Context) {
	for seen := map[string]bool{}; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		watching, err := k.client.Get().Namespace(core.NamespaceDefault).Resource("pods").
			Param("watch", "true").Param("fieldSelector", "spec.nodeName!=").Param("resourceVersion", "0").Watch(ctx)
		if err != nil {
			continue
		}

		for event := range watching.ResultChan() {
			if pod, ok := event.Object.(*core.Pod); ok && !seen[pod.Name] {
				seen[pod.Name] = true
				k.bound <- pod
			}
		}
	}
}

func (k *kubernetes) awaitBound(count int) error {
	for range count {
		select {
		case pod := <-k.bound:
			k.placements[pod.Labels[jobLabel]] = append(k.placements[pod.Labels[jobLabel]], pod.Spec.NodeName)
		case <-time.After(bindingTimeout):
			return fmt.Errorf("no pod was placed for %v", bindingTimeout)
		}
	}
	return nil
}

package stream

import (
	"reflect"
	"slices"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// maxScrapes keeps the list within a frame.
const maxScrapes = 1000

// reportUsage passes samples on, and says which metrics the next are to have. Those are no part of a
// desired set, so that a change to an autoscale block restarts no task.
func (s *session) reportUsage(report *peer.UsageReport) error {
	if err := s.speaksFor(report.Machine); err != nil {
		return err
	}
	s.Usage.Report(*report)

	scrapes := &peer.Scrapes{}
	for _, run := range report.Runs {
		if len(scrapes.List) < maxScrapes {
			scrapes.List = append(scrapes.List, s.scrapesOf(report.Machine, run.TaskRun)...)
		}
	}
	if s.fleet || reflect.DeepEqual(scrapes, s.scrapes) {
		return nil
	}
	s.scrapes = scrapes
	return s.send(peer.ServerMessage{Scrapes: scrapes})
}

func (s *session) scrapesOf(machine string, run peer.TaskRun) (scrapes []peer.Scrape) {
	_, job := s.Replicas.StateOf(run.Task.Entitlement).Job(run.Task.JobID())
	if job == nil || job.Newest().Spec.Autoscale == nil {
		return nil
	}
	task := job.Task(run.Task.Index)
	if task.Placement.Machine != machine || !task.MayRun(run.Run) {
		return nil
	}

	for _, metric := range job.Newest().Spec.Autoscale.Metrics {
		if at := slices.IndexFunc(job.SpecOf(task).Ports, func(port structs.Port) bool { return port.Name == metric.Port }); at >= 0 {
			scrapes = append(scrapes, peer.Scrape{TaskRun: run, Port: task.Placement.Ports[at], Metric: metric})
		}
	}
	return scrapes
}

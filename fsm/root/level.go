package root

import (
	"fmt"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// TopicLevel changes with the cluster's feature level.
const TopicLevel fsm.Topic = "level"

// RaiseLevel raises the cluster's feature level to one that every server supports. It answers with a structs.FinalizeResponse.
type RaiseLevel struct {
	To int `codec:"to"`
}

// Kind implements fsm.Command.
func (*RaiseLevel) Kind() string { return "cluster.raise_level" }

// Apply implements fsm.Command. The entry itself is one that any build can read, since it may yet be refused.
func (c *RaiseLevel) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		response := structs.FinalizeUpgradeResponse{From: s.Cluster.FeatureLevel, To: c.To}
		if c.To < response.From {
			return nil, structs.Errorf(structs.CodeInvalid, "the cluster is at feature level %d, which never falls", response.From)
		}
		for _, server := range s.Servers() {
			if server.FeatureLevel < c.To {
				return nil, structs.Errorf(structs.CodeConflict,
					"server %s supports feature level %d, and not %d: upgrade or remove it first", server.Name, server.FeatureLevel, c.To)
			}
		}
		if c.To == response.From {
			return response, nil
		}

		cluster := *s.Cluster
		cluster.FeatureLevel = c.To
		s.Cluster = &cluster
		step.Changed(fsm.Change{Topic: TopicLevel})
		s.Events.Add(step, structs.Event{
			Type: "cluster.upgraded", Message: fmt.Sprintf("the feature level rose from %d to %d", response.From, c.To),
		})
		return response, nil
	})
}

// level is what a build must support to hold the state.
func level(s *State) int {
	if s.Cluster == nil {
		return 0
	}
	return s.Cluster.FeatureLevel
}

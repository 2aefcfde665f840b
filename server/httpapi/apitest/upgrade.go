package apitest

import (
	"context"

	"github.com/twine/twine/structs"
)

// UpgradeStatus implements httpapi.Upgrades, for a cluster that has nothing to upgrade.
func (s *Server) UpgradeStatus(context.Context) (structs.UpgradeStatus, error) {
	servers := []structs.ServerRelease{{Name: s.Name, SupportedLevel: 1}}
	return structs.UpgradeStatus{FeatureLevel: 1, SupportedLevel: 1, Steady: true, Servers: servers, Agents: []structs.AgentRelease{}}, nil
}

// FinalizeUpgrade implements httpapi.Upgrades.
func (*Server) FinalizeUpgrade(_ context.Context, _ string, level int) (structs.FinalizeUpgradeResponse, error) {
	return structs.FinalizeUpgradeResponse{From: 1, To: level}, nil
}

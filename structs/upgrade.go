package structs

// UpgradeStatus says what each member runs, and whether it is safe to go on with an upgrade.
type UpgradeStatus struct {
	// FeatureLevel is the cluster's. A build that supports no more than a lower one cannot be a server.
	FeatureLevel int `json:"feature_level"`
	// SupportedLevel is the highest that every server supports.
	SupportedLevel int `json:"supported_level"`
	// Steady says that every server answers and is up to date, so that one may be stopped.
	Steady  bool            `json:"steady"`
	Servers []ServerRelease `json:"servers"`
	// Agents has the most common versions first.
	Agents []AgentRelease `json:"agents"`
}

// ServerRelease is what one server runs. For one that does not answer, it is what it ran last.
type ServerRelease struct {
	Name string `json:"name"`
	// Version is its release, and SupportedLevel the highest feature level of that.
	Version        string `json:"version"`
	SupportedLevel int    `json:"supported_level"`
	// Problem is empty if it answers and is up to date in every group.
	Problem string `json:"problem,omitempty"`
}

// AgentRelease counts the machines whose agents run one version.
type AgentRelease struct {
	// Version is the release that so many Machines run.
	Version  string `json:"version"`
	Machines int    `json:"machines"`
	// Examples names the first few of them.
	Examples []string `json:"examples"`
}

// FinalizeUpgradeRequest raises the cluster's feature level, which cannot be undone.
type FinalizeUpgradeRequest struct {
	// FeatureLevel is the new one, which every server must support.
	FeatureLevel int `json:"feature_level"`
}

// FinalizeUpgradeResponse has the cluster's feature level before and after. They are equal if it was there already.
type FinalizeUpgradeResponse struct {
	// From is the level before, and To the one after.
	From int `json:"from"`
	To   int `json:"to"`
}

package nomad

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs"
)

// shares has the field of autoscale for each query of Nomad's own metrics that gives a percentage of the request.
var shares = map[string]string{"avg_cpu-allocated": "cpu", "avg_memory-allocated": "memory"}

// translateScaling leaves unread a block that has no check with a target, since autoscale needs one.
func (u *unit) translateScaling() {
	written := u.groupBlock.Peek("scaling")
	if u != u.units[0] || u.out.Type != structs.JobService || !hasTarget(written) ||
		draft.Settle(written.Peek("enabled").Value) == "false" {
		return
	}

	scaling := u.groupBlock.Get("scaling")
	policy := scaling.Get("policy")
	scaling.Fixed("enabled")
	least := cmp.Or(scaling.Text("min"), u.out.Count)
	autoscale := u.out.Settings.One("autoscale").Set("min", draft.Bare(least)).Set("max", draft.Bare(scaling.Text("max")))

	posted := 0
	for _, check := range policy.Labelled("check") {
		posted += u.translateTarget(autoscale, check, posted)
	}
	if draft.Settle(least) == "0" && posted == 0 {
		autoscale.Set("min", "1")
		u.out.Note(scaling.LineOf("min"), "min is now 1, since no task would be left to measure: for 0, add a metric that is posted")
	}

	cooldown := policy.Text("cooldown")
	if wait, err := time.ParseDuration(cooldown); err == nil && wait < structs.MinShrinkAfter.Std() {
		cooldown = structs.MinShrinkAfter.String()
	}
	autoscale.Set("shrink_after", draft.Quote(cooldown))
}

func hasTarget(n *tree.Node) bool {
	return n.Label == "target-value" || n.Key == "target-value" || slices.ContainsFunc(n.Children, hasTarget)
}

// translateTarget returns how many metrics it has added to those that are posted already.
func (u *unit) translateTarget(autoscale *draft.Block, check *tree.Node, posted int) int {
	strategies := check.Labelled("strategy")
	if len(strategies) != 1 || strategies[0].Label != "target-value" || posted == structs.MaxMetrics {
		check.Skip()
		u.out.Note(check.Line, "the check %s is left out: autoscale follows only targets, of cpu, memory and a few metrics", check.Label)
		return 0
	}

	target, query := strategies[0].Text("target"), check.Fixed("query")
	source := cmp.Or(check.Fixed("source"), "nomad-apm")
	if field := shares[query]; field != "" && source == "nomad-apm" {
		if percent, err := strconv.ParseFloat(target, 64); err == nil && percent > 100 {
			target = "100"
			u.out.Note(check.Line, "the target is now all that a task asks for: raise its %s to keep the same load on each", field)
		}
		autoscale.Set(field, draft.Quote(target+"%"))
		return 0
	}

	name := "load_" + strings.ReplaceAll(draft.Name(check.Label), "-", "_")
	autoscale.Add("metric", name).Set("target", draft.Bare(target))
	u.out.Note(check.Line, "Twine sends no query to %s: give the metric %s a port to read it from the tasks, or post its sum over all tasks",
		source, name)
	return 1
}

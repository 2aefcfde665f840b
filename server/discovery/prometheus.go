package discovery

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

const labelPrefix = "__meta_twine_"

var notInLabel = regexp.MustCompile(`\W`)

// Prometheus returns a target for each task that has one of the ports with the tag, or with "" any.
// Tasks that are not healthy are among them, since those are the ones whose metrics are wanted most.
func Prometheus(ports []Port, tag string) []structs.TargetGroup {
	groups := []structs.TargetGroup{}
	for _, port := range ports {
		if tag != "" && !slices.Contains(port.Tags, tag) {
			continue
		}

		for _, member := range port.Members {
			labels := map[string]string{
				labelPrefix + "entitlement": port.Job.Entitlement,
				labelPrefix + "job":         port.Job.Name,
				labelPrefix + "index":       strconv.Itoa(member.Index),
				labelPrefix + "version":     strconv.Itoa(member.Version),
				labelPrefix + "machine":     member.Machine,
				labelPrefix + "port":        port.Name,
				labelPrefix + "healthy":     strconv.FormatBool(member.Listed && !member.Unconfirmed),
				labelPrefix + "tags":        "," + strings.Join(port.Tags, ",") + ",",
			}
			for _, each := range port.Tags {
				if key, value, paired := strings.Cut(each, "="); paired {
					labels[labelPrefix+"tag_"+notInLabel.ReplaceAllString(key, "_")] = value
				}
			}
			groups = append(groups, structs.TargetGroup{Targets: []string{member.HostPort(port.Name)}, Labels: labels})
		}
	}
	return groups
}

package jobspec

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/twine/twine/structs"
)

var fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "job", LabelNames: []string{"name"}},
	{Type: "entitlement", LabelNames: []string{"name"}},
	{Type: "machine_type", LabelNames: []string{"name"}},
	{Type: "profile", LabelNames: []string{"name"}},
	{Type: "power_domain", LabelNames: []string{"path"}},
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "locals"},
}}

var maxBlocks = map[string]int{
	"job": structs.MaxJobsPerRequest, "entitlement": structs.MaxEntitlements, "machine_type": structs.MaxMachineTypes,
	"profile": structs.MaxProfiles, "power_domain": structs.MaxPowerDomains,
}

// readFile reads the top level of a file.
func (r *reader) readFile(name string, body hcl.Body, options Options) Result {
	blocks := r.content(body, fileSchema, options.Want.unknownAtTop).Blocks.ByType()
	file := hcl.Range{Filename: name}

	lack := options.Want.lack(map[Kind]bool{
		Jobs: len(blocks["job"]) > 0, Entitlements: len(blocks["entitlement"])+len(blocks["machine_type"]) > 0,
		Profiles: len(blocks["profile"]) > 0, PowerDomains: len(blocks["power_domain"]) > 0,
	})
	if lack != "" && !r.failed() {
		r.fail(file, "%s", lack)
		return Result{}
	}
	for _, header := range fileSchema.Blocks {
		if most, bounded := maxBlocks[header.Type]; bounded && len(blocks[header.Type]) > most {
			r.tooLarge(file, "the file has %d %ss; the limit is %d", len(blocks[header.Type]), nounOf(header.Type), most)
			return Result{}
		}
	}

	r.readVariables(blocks["variable"], options)
	r.readLocals(blocks["locals"])

	readJob := func(block *hcl.Block) (structs.Job, string) { return r.readJob(block, options.Entitlement) }
	jobs := readEach(r, blocks["job"], readJob)
	r.checkCycles(file, jobs)

	return Result{
		Jobs:         jobs,
		Entitlements: readEach(r, blocks["entitlement"], r.readEntitlement),
		MachineTypes: readEach(r, blocks["machine_type"], r.readMachineType),
		Profiles:     readEach(r, blocks["profile"], r.readProfile),
		PowerDomains: readEach(r, blocks["power_domain"], r.readPowerDomain),
	}
}

// readEach reads the blocks of one kind, and refuses two with the same identity. An empty one is unknown.
func readEach[T any](r *reader, blocks hcl.Blocks, read func(*hcl.Block) (item T, identity string)) []T {
	items := make([]T, 0, len(blocks))
	seen := make(map[string]hcl.Range, len(blocks))
	for _, block := range blocks {
		if r.stopped() {
			break
		}

		item, identity := read(block)
		if first, twice := seen[identity]; twice && identity != "" {
			r.fail(block.DefRange, "%s %s is already defined at line %d", nounOf(block.Type), quote(block.Labels[0]), first.Start.Line)
		}
		seen[identity] = block.DefRange
		items = append(items, item)
	}
	return items
}

// lack says why a file has nothing of the kind, or returns "".
func (k Kind) lack(has map[Kind]bool) string {
	switch hasJobs, hasEntitlements, hasProfiles := has[Jobs], has[Entitlements], has[Profiles]; {
	case has[k] || (k == Anything && (hasJobs || hasEntitlements || hasProfiles || has[PowerDomains])):
		return ""
	case k == PowerDomains:
		return `the file has no power domain; one looks like: power_domain "REGION/DC/MSB/ROW/RACK" { limit = "12kW" }`
	case k == Profiles:
		return `the file has no profile; one looks like: profile "NAME" { sysctl = { "net.core.somaxconn" = 8192 } }`
	case hasProfiles && !hasJobs && !hasEntitlements:
		return `the file has only profiles, which are for "twine profile apply"`
	case has[PowerDomains] && !hasJobs && !hasEntitlements:
		return `the file has only power domains, which are for "twine power apply"`
	case hasJobs:
		return `the file has no entitlement or machine type; its jobs are for "twine job run"`
	case hasEntitlements:
		return `the file has no job; its entitlements and machine types are for "twine entitlement apply"`
	case k == Entitlements:
		return `the file has no entitlement; the least is: entitlement "NAME" {}`
	}
	return `the file has no job; the least is: job "NAME" { command = ["PROGRAM"] }`
}

func (k Kind) unknownAtTop(name string, known []string) error {
	hint := structs.DidYouMean(name, known)
	switch {
	case hint != "":
	case k == PowerDomains:
		hint = `; a domain's fields go inside power_domain "PATH" { ... }`
	case k == Profiles:
		hint = `; a profile's fields go inside profile "NAME" { ... }, or in JSON {"profile": {"NAME": { ... }}}`
	case k == Entitlements || name == "quota":
		hint = `; an entitlement's fields go inside entitlement "NAME" { ... }, or in JSON {"entitlement": {"NAME": { ... }}}`
	default:
		hint = `; a job's fields go inside job "NAME" { ... }, or in JSON {"job": {"NAME": { ... }}}`
	}
	return invalid("%s cannot be at the top of a file%s", quote(name), hint)
}
